"""The works that docstrings cite, as items of a list."""

WORKS = {
    "boyd2004": """\
- Boyd, S. and Vandenberghe, L. (2004). Convex Optimization. Cambridge University Press.""",
    "bradley1998": """\
- Bradley, P. S. and Mangasarian, O. L. (1998). Feature selection via concave minimization
  and support vector machines. International Conference on Machine Learning, 82-90.""",
    "burges1996": """\
- Burges, C. J. C. (1996). Simplified support vector decision rules. International
  Conference on Machine Learning, 71-77.""",
    "chang2011": """\
- Chang, C.-C. and Lin, C.-J. (2011). LIBSVM: a library for support vector machines. ACM
  Transactions on Intelligent Systems and Technology 2(3), article 27.""",
    "chen2025": """\
- Chen, Y., Epperly, E. N., Tropp, J. A. and Webber, R. J. (2025). Randomly pivoted Cholesky:
  practical approximation of a kernel matrix with few entry evaluations. Communications on
  Pure and Applied Mathematics 78(5), 995-1041.""",
    "cortes1995": """\
- Cortes, C. and Vapnik, V. (1995). Support-vector networks. Machine Learning 20(3), 273-297.""",
    "crammer2001": """\
- Crammer, K. and Singer, Y. (2001). On the algorithmic implementation of multiclass
  kernel-based vector machines. Journal of Machine Learning Research 2, 265-292.""",
    "fan2008": """\
- Fan, R.-E., Chang, K.-W., Hsieh, C.-J., Wang, X.-R. and Lin, C.-J. (2008). LIBLINEAR: a
  library for large linear classification. Journal of Machine Learning Research 9, 1871-1874.""",
    "freund1999": """\
- Freund, Y. and Schapire, R. E. (1999). Large margin classification using the perceptron
  algorithm. Machine Learning 37(3), 277-296.""",
    "ho2012": """\
- Ho, C.-H. and Lin, C.-J. (2012). Large-scale linear support vector regression. Journal of
  Machine Learning Research 13, 3323-3348.""",
    "hsu2003": """\
- Hsu, C.-W., Chang, C.-C. and Lin, C.-J. (2003). A practical guide to support vector
  classification. Technical report, National Taiwan University.""",
    "lei2018": """\
- Lei, J., G'Sell, M., Rinaldo, A., Tibshirani, R. J. and Wasserman, L. (2018).
  Distribution-free predictive inference for regression. Journal of the American Statistical
  Association 113(523), 1094-1111.""",
    "leslie2002": """\
- Leslie, C., Eskin, E. and Noble, W. S. (2002). The spectrum kernel: a string kernel for SVM
  protein classification. Pacific Symposium on Biocomputing 7, 564-575.""",
    "lundberg2017": """\
- Lundberg, S. M. and Lee, S.-I. (2017). A unified approach to interpreting model
  predictions. Advances in Neural Information Processing Systems 30, 4765-4774.""",
    "mahalanobis1936": """\
- Mahalanobis, P. C. (1936). On the generalised distance in statistics. Proceedings of the
  National Institute of Sciences of India 2(1), 49-55.""",
    "mercer1909": """\
- Mercer, J. (1909). Functions of positive and negative type, and their connection with the
  theory of integral equations. Philosophical Transactions of the Royal Society A 209,
  415-446.""",
    "owen1972": """\
- Owen, G. (1972). Multilinear extensions of games. Management Science 18(5), 64-79.""",
    "platt1999": """\
- Platt, J. C. (1999). Probabilistic outputs for support vector machines and comparisons to
  regularized likelihood methods. Advances in Large Margin Classifiers, 61-74. MIT Press.""",
    "scholkopf2000": """\
- Schölkopf, B., Smola, A. J., Williamson, R. C. and Bartlett, P. L. (2000). New support
  vector algorithms. Neural Computation 12(5), 1207-1245.""",
    "scholkopf2001": """\
- Schölkopf, B., Platt, J. C., Shawe-Taylor, J., Smola, A. J. and Williamson, R. C. (2001).
  Estimating the support of a high-dimensional distribution. Neural Computation 13(7),
  1443-1471.""",
    "scholkopf2002": """\
- Schölkopf, B. and Smola, A. J. (2002). Learning with Kernels. MIT Press.""",
    "smola2004": """\
- Smola, A. J. and Schölkopf, B. (2004). A tutorial on support vector regression. Statistics
  and Computing 14(3), 199-222.""",
    "tax2004": """\
- Tax, D. M. J. and Duin, R. P. W. (2004). Support vector data description. Machine Learning
  54(1), 45-66.""",
    "williams2001": """\
- Williams, C. K. I. and Seeger, M. (2001). Using the Nyström method to speed up kernel
  machines. Advances in Neural Information Processing Systems 13, 682-688.""",
    "wu2004": """\
- Wu, T.-F., Lin, C.-J. and Weng, R. C. (2004). Probability estimates for multi-class
  classification by pairwise coupling. Journal of Machine Learning Research 5, 975-1005.""",
    "zhang2007": """\
- Zhang, J., Marszałek, M., Lazebnik, S. and Schmid, C. (2007). Local features and kernels
  for classification of texture and object categories: a comprehensive study. International
  Journal of Computer Vision 73(2), 213-238.""",
    "zhao2004": """\
- Zhao, Y. and Kwoh, C. K. (2004). Fast leave-one-out evaluation and improvement on inference
  for LS-SVMs. International Conference on Pattern Recognition.""",
}
