import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from widemargin.kernels.rows import dense
from widemargin.tables import preparation
from widemargin.tables.cells import Spelling
from widemargin.tables.preparation import Column, Preparation

TABLE = pd.DataFrame(
    {
        "size": [1.5, None, 4, 9],
        "code": ["red", "7", None, "True"],
        "day": pd.to_datetime(["2024-01-01", "2024-02-09", None, "2024-03-20"]),
        "note": ["so good", "so bad", None, "so good"],
    }
)
COLUMNS = list(map(Column, TABLE, ["number", "category", "date", "text"]))
PREPARED = [
    Preparation.learn(TABLE, np.ones(4), "standard", COLUMNS, spelling)
    for spelling in (Spelling(), Spelling(",", True, ("-99", "gone")))
]
NOTHING = [None, np.nan, pd.NA, "", "NA", "gone"]
NOON = datetime.datetime(2024, 5, 6, 12, 30)
CELLS = {
    "size": [
        3,
        -99,
        np.float32(2.5),
        True,
        np.inf,
        "2.5",
        "1.234",
        "1,5",
        "1_0",
        "-",
        "big",
        10**400,
    ],
    "code": ["red", " RED ", 7, 7.0, "7.0", True, np.True_, 1, "new", pd.NaT],
    "day": [NOON, NOON.date(), pd.Timestamp(NOON, tz="Asia/Tokyo"), "2024-05-06", "13/05/2024", 5],
    "note": ["So good", "unheard of", 7],
}


def outcome(prepared, rows):
    try:
        return dense(prepared.transform(rows)).round(9).tolist()
    except (ValueError, OverflowError) as error:
        return str(error)


@settings(max_examples=600)
@given(
    st.sampled_from(PREPARED),
    st.fixed_dictionaries(
        {k: st.sampled_from(v) | st.sampled_from(NOTHING) for k, v in CELLS.items()}
    ),
)
def test_a_dict_is_read_as_a_table_of_one_row(prepared, row):
    assert outcome(prepared, row) == outcome(prepared, [row])


def test_plain_values_build_no_frame_and_leave_nothing_in_a_pickle(monkeypatch):
    before = pickle.dumps(fresh := pickle.loads(pickle.dumps(PREPARED[0])))
    monkeypatch.setattr(preparation, "as_frame", pytest.fail)
    for row in (TABLE.iloc[2].to_dict(), {"size": "2", "code": "red", "day": NOON, "note": "so"}):
        assert fresh.transform(row).shape == (1, len(fresh.scale))
    assert pickle.dumps(fresh) == before
