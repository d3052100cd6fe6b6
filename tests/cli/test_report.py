import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import widemargin


def page(name="r.html"):
    """The page's text, and how many pictures it has besides contributions. All are inside it."""
    html = Path(name).read_text("utf-8")
    addresses = re.findall(r'(?:src|href)="([^"]*)"', html)
    for address in addresses:
        ElementTree.fromstring(base64.b64decode(address.removeprefix("data:image/svg+xml;base64,")))
    others = len(addresses) - len(re.findall(r'alt="[^"]*contribution', html))
    return " ".join(re.sub("<[^>]*>", " ", html).split()), others


def test_a_classifiers_report(cli, shop):
    facts = cli.json("train shop.csv -o m --report r.html")
    text, pictures = page()
    assert pictures == 4
    assert facts["holdout"]["rows"] == 21
    assert f"right answer for {facts['holdout']['accuracy']:.1%} of all rows" in text
    assert "commonest class would be right for 33.3%" in text
    assert re.search(r"are noise\. spend \d\d\.\d points", text)
    assert "id unused looks like a row number" in text
    assert "certificate Yes." in text
    assert "Take care. The column &#39;spend&#39; alone all but gives the target" in text
    assert text.index("Which columns matter") < text.index("Appendix") < text.index("The search")
    cli("train shop.csv -o plain")
    np.testing.assert_array_equal(
        *(widemargin.load(m).decision_function(shop) for m in ("m", "plain"))
    )


def test_held_out_rows_do_not_reach_the_model_that_they_score(cli, shop):
    shop[["spend", "city"]].to_csv("noise.csv", index=False)
    facts = cli.json("train noise.csv -o m --report r.html -C 1000 --gamma 1e6")
    assert cli.json("evaluate m noise.csv")["accuracy"] > 0.95
    assert facts["holdout"]["accuracy"] < 0.7
    assert "not clearly better" in page()[0]


@pytest.mark.parametrize(
    ("arguments", "words", "pictures"),
    [
        ("value.csv -C 10 --gamma 0.1", "residuals", 2),
        ("shop.csv --task outliers", "as unusual", 2),
        ("shop.csv --rank 20 -C 1 --gamma 0.1", "low-rank", 3),
        ("tiny.csv", "too few rows", 2),
    ],
)
def test_other_reports(cli, shop, arguments, words, pictures):
    shop[["spend", "tier"]][:6].to_csv("tiny.csv", index=False)
    cli("train -o m --report r.html", arguments)
    text, found = page()
    assert words in text
    assert found == pictures


def test_groups_bring_the_score_down_to_that_on_new_groups(cli, visits):
    visits.to_csv("visits.csv", index=False)
    options = "train visits.csv -o m --report r.html -C 10 --gamma 3"
    assert cli.json(options)["holdout"]["interval"][0] > 0.8
    assert "--group &#39;patient&#39;" in page()[0]
    held = cli.json(options, "--group patient")["holdout"]
    assert held["interval"][0] < 0.5 < held["interval"][1] < 0.8
    assert held["rows"] == 4 * held["groups"]
    assert "Take care" not in page()[0]


def test_the_report_leads_with_the_score_that_was_searched(cli, shop):
    shop[["spend", "age"]].assign(top=shop["spend"] + 20 * shop["age"].fillna(0) > 2500).to_csv(
        "t.csv"
    )
    held = cli.json(
        "train t.csv -o m --report r.html --gamma 0.1 --probability --positive false",
        "--scoring average_precision --threshold 0.3",
    )["holdout"]
    text, pictures = page()
    assert held["score"] == held["average_precision"]
    assert f"the model's average precision is {held['score']:.3f}" in text
    assert f"truly are “False”, it finds {held['recall'][0]:.1%}" in text
    assert "from a probability of 0.3 up" in text
    assert pictures == 5


def test_finding_all_of_a_few_rows_is_no_certainty(cli, shop):
    shop[["spend"]].assign(top=shop["spend"] > 2200).to_csv("t.csv", index=False)
    held = cli.json("train t.csv -o m --report r.html -C 1000 --gamma 1 --scoring roc_auc")[
        "holdout"
    ]
    assert held["score"] == 1
    assert held["interval"][0] < 0.6


def test_one_of_three_sites_is_held_out(cli, shop):
    shop.to_csv("all.csv", index=False)
    result = cli("train all.csv -o m --report r.html -C 1 --gamma 0.1 --group tier")
    assert "On 30 held-out rows of 1 group," in result.stdout
    assert "too little was tested to give a range" in page()[0]


def test_the_demo(cli):
    assert float(re.search(r"^accuracy +([\d.]+)%", cli("demo").stdout, re.MULTILINE)[1]) > 97
    assert "Predicting “digit”" in page("widemargin-demo.html")[0]


@pytest.mark.filterwarnings("default::sklearn.exceptions.ConvergenceWarning")
def test_a_fit_that_is_cut_short_says_so(cli, shop):
    assert "warning: " in cli("train shop.csv -o m --report r.html --max-time 1e-9").stderr
    assert "certificate No. Training stopped at its time limit" in page()[0]
    assert not cli.json("inspect m")["certificate"]["converged"]
