site_name: widemargin
site_description: Fast, exact, certified support vector machines for Python
use_directory_urls: false  # so that site/index.html opens from disk

theme:
  name: material
  font: false  # nothing is fetched from elsewhere
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy

validation:
  absolute_links: warn
  anchors: warn
  unrecognized_links: warn

nav:
  - Start: index.md
  - Guides:
      - Switch from scikit-learn or LIBSVM: guides/switch.md
      - Table models in Python: guides/table-models.md
      - Tune C and gamma: guides/tune.md
      - Learn the kernel: guides/auto.md
      - Explain a prediction: guides/explain.md
      - Compress a model: guides/compression.md
      - Deploy a model: guides/deploy.md
      - Scale to large data: guides/scale.md
      - Use a GPU (experimental): guides/gpu.md
  - Theory:
      - Overview: theory/index.md
      - Tutorial: theory/tutorial.md
  - Reference:
      - Estimators: reference/estimators.md
      - Kernels: reference/kernels.md
      - Differences from scikit-learn: reference/differences.md
      - The command: reference/command.md
      - Data files: reference/files.md
      - The model file: reference/model-file.md
  - Internals:
      - Design: internals/design.md
      - Linear solvers: internals/linear.md
      - The Nyström method: internals/nystrom.md
  - Benchmarks: benchmarks.md
