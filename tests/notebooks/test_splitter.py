"""`datalint.splitter`: its folds against a naive oracle and against `check`, and scikit-learn's use of it."""

import pickle
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score, permutation_test_score

import datalint

ON_FOLDS = ["split-not-in-time-order", "insufficient-gap", "entity-overlap", "cross-split-duplicates"]
FEATURES = ["a", "b", "c"]
START, DAY = datetime(2025, 1, 1), timedelta(days=1)


def table(seed=0, rows=240, days=120, users=80):
    rng = np.random.default_rng(seed)
    t0 = pd.Timestamp(START) + pd.to_timedelta(rng.integers(days, size=rows), "D")
    columns = {name: rng.normal(size=rows) for name in FEATURES}
    return pd.DataFrame(columns).assign(
        t0=t0,
        closed=t0 + pd.to_timedelta(rng.integers(1, 200, rows), "h"),
        user=rng.integers(users, size=rows),
        shop=rng.integers(rng.choice([12, 400]), size=rows),
        y=(columns["a"] + rng.normal(size=rows) > 0).astype(int),
    )


def spec_of(**keys):
    return {"label": "y", "columns": {"*": {"role": "ignore"}} | {n: {"role": "feature"} for n in FEATURES}} | keys


def drawn(seed):
    """An unsorted table with ties in time, copies, and nulls in its times, keys and labels; and a spec for it."""
    rng = np.random.default_rng([seed, 1])
    frame = table(seed, days=rng.choice([70, 300]), users=rng.choice([15, 200]))
    copies = rng.integers(len(frame), size=(2, rng.choice([0, 10, 120])))
    frame.loc[copies[0], FEATURES] = frame.loc[copies[1], FEATURES].to_numpy()
    for name in ("t0", "closed", "user", "y"):
        frame[name] = frame[name].mask(rng.random(len(frame)) < rng.choice([0, 0.05]))
    waits = [{"maturation": "7d"}, {"maturation": "3bd"}, {"maturation": "9d", "available_at": "closed"}]
    splits = [None, {"strategy": "temporal", "gap": "12d"}, {"strategy": "purged", "embargo": "2d"}]
    entities = [[], ["user"], ["user", "shop"], [{"keys": ["user", "shop"]}], [{"keys": "user", "scoring": "known"}]]
    spec = spec_of(entities=entities[seed % 5])
    if seed % 4:
        spec |= {"prediction_point": "t0", "label": {"column": "y", **waits[rng.integers(3)]}}
        spec["split"] = splits[seed % 4 - 1]
    return spec, frame, int(rng.integers(2, 6))


def label_known(spec, rows):
    wait = {"7d": 7 * DAY, "9d": 9 * DAY, "3bd": pd.offsets.BDay(3)}[spec["label"]["maturation"]]
    return rows.closed.fillna(rows.t0 + wait) if "available_at" in spec["label"] else rows.t0 + wait


@pytest.mark.parametrize("seed", range(20))
def test_folds_do_not_leak_and_check_accepts_them(seed):
    spec, frame, n_splits = drawn(seed)
    folds = datalint.splitter(spec, frame, n_splits=n_splits)
    pairs = list(folds.split(frame))
    assert len(pairs) == folds.get_n_splits() == n_splits
    held_out = np.concatenate([test for _, test in pairs])
    assert len(set(held_out)) == len(held_out)
    is_known = "known" in str(spec["entities"])
    for train, test in ((frame.iloc[train], frame.iloc[test]) for train, test in pairs):
        assert len(train) >= 5 and len(test) and train.y.notna().all() and test.y.notna().all()
        for entity in [] if is_known else spec["entities"]:
            keys = [entity] if isinstance(entity, str) else entity["keys"]
            assert train[keys].dropna().merge(test[keys].dropna()).empty
        equal = train.merge(test, on=FEATURES)
        assert (equal.user_x == equal.user_y).all() if is_known and "split" in spec else equal.empty
        if "split" not in spec:
            continue
        assert train.t0.notna().all() and test.t0.notna().all()
        if "purged" in str(spec["split"]):
            before = label_known(spec, train).to_numpy()[:, None] <= test.t0.to_numpy()
            after = train.t0.to_numpy()[:, None] >= (label_known(spec, test) + 2 * DAY).to_numpy()
            assert (before | after).all()
        else:
            assert label_known(spec, train).max() <= test.t0.min()
            assert train.t0.max() + (12 if spec["split"] else 1) * DAY <= test.t0.min()
    assert not datalint.check(spec, frame, cv=folds, select=ON_FOLDS).findings


def test_the_gap_is_no_wider_than_it_must_be():
    frame = table()
    spec = spec_of(prediction_point="t0", label={"column": "y", "maturation": "30d"})
    pairs = list(datalint.splitter(spec, frame, n_splits=4).split(frame))
    for train, test in pairs:
        assert list(train) == list(np.flatnonzero(frame.t0 + 30 * DAY <= frame.t0.iloc[test].min()))
    sizes = [len(pairs[0][0]), *(len(test) for _, test in pairs)]
    assert max(sizes) - min(sizes) <= 8


def test_without_time_every_row_is_held_out_once_and_a_rare_class_is_spread():
    frame = table().assign(y=lambda rows: (rows.user % 10 == 0).astype(int))
    folds = datalint.splitter(spec_of(entities=["user"]), frame)
    assert all(frame.y.iloc[test].any() for _, test in folds.split(frame))
    assert len(cross_val_predict(LogisticRegression(), frame[FEATURES], frame.y, cv=folds)) == len(frame)


def test_rows_that_are_equal_by_chance_are_left_alone():
    frame = table().assign(**{name: lambda rows, name=name: rows[name] > 0 for name in FEATURES})
    folds = datalint.splitter(spec_of(), frame)
    assert [len(train) + len(test) for train, test in folds.split(frame)] == [len(frame)] * 5
    assert "duplicates" not in repr(folds)


def test_near_duplicates_are_kept_together_where_they_are_errors():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 8))
    frame = pl.DataFrame(np.vstack([values, values[:90] + rng.normal(0, 1e-4, (90, 8))]))
    frame = frame.with_columns(y=pl.Series(np.r_[0:300, 0:90] % 2))
    spec = {"label": "y", "rules": {"near-duplicates": "error"}}
    assert datalint.check(spec, frame, cv=5, select="near-duplicates").errors
    assert not datalint.check(spec, frame, cv=datalint.splitter(spec, frame), select="near-duplicates").errors


def test_a_panel_of_new_entities_is_cut_by_time_and_by_entity():
    frame = table().assign(user=np.arange(240) % 12, week=np.arange(240) // 12)
    spec = spec_of(prediction_point={"column": "week", "unit": "7d"}, entities=["user"])
    pairs = [(frame.iloc[train], frame.iloc[test]) for train, test in datalint.splitter(spec, frame, 4).split()]
    assert [(train.user.nunique(), test.user.nunique()) for train, test in pairs] == [(9, 3)] * 4
    assert all(train.week.max() < test.week.min() for train, test in pairs)
    assert pd.concat(test for _, test in pairs).user.nunique() == 12
    # An age is no shared clock, so only the entities are kept apart.
    spec["prediction_point"]["column"] = "cycle"
    folds = datalint.splitter(spec, frame.rename(columns={"week": "cycle"}), 4)
    assert [(len(train), len(test)) for train, test in folds.split()] == [(180, 60)] * 4


def test_a_copy_that_shares_each_known_entity_with_another_row_is_kept_apart():
    frame = table().assign(user=range(240), shop=range(240)).sort_values("t0", ignore_index=True)
    frame.loc[[0, 1], FEATURES] = frame.loc[239, FEATURES].to_list()
    frame.loc[0, "user"], frame.loc[1, "shop"] = frame.user[239], frame.shop[239]
    spec = spec_of(prediction_point="t0", entities=[{"keys": key, "scoring": "known"} for key in ("user", "shop")])
    assert not datalint.check(spec, frame, cv=datalint.splitter(spec, frame), select=ON_FOLDS).findings


def test_labels_that_are_not_final_are_in_no_fold():
    frame = table()
    spec = spec_of(prediction_point="t0", label={"column": "y", "maturation": "10d", "observed_until": "2025-04-11"})
    *_, (_, test) = datalint.splitter(spec, frame).split(frame)
    assert frame.t0.iloc[test].max() == frame.t0[frame.t0 <= "2025-04-01"].max()


def test_it_divides_the_training_rows_of_a_split_that_is_made():
    frame = table().assign(part=lambda rows: np.where(rows.user < 60, "train", "test"))
    spec, (test, train) = spec_of(split={"column": "part"}), (rows for _, rows in frame.groupby("part"))
    sets = {"test": test, "train": train}
    for folds in (datalint.splitter(spec, train), datalint.splitter(spec, sets)):
        assert not datalint.check(spec, sets, cv=folds, select=ON_FOLDS).findings


def test_scikit_learn_takes_it():
    frame = table()
    folds = datalint.splitter(spec_of(prediction_point="t0", entities=["user"]), frame, n_splits=3)
    x, y, model = frame[FEATURES], frame.y, LogisticRegression()
    scores = cross_val_score(model, x, y, cv=folds)
    assert len(scores) == 3 and scores.mean() > 0.6
    search = pickle.loads(pickle.dumps(clone(GridSearchCV(model, {"C": [1]}, cv=folds))))
    assert search.fit(x.to_numpy("float32"), y.tolist()).best_score_ == pytest.approx(scores.mean())
    assert cross_val_score(model, x, y, cv=folds, n_jobs=2) == pytest.approx(scores)
    assert permutation_test_score(model, x, y, cv=folds, n_permutations=2)[0] == pytest.approx(scores.mean())


def test_it_refuses_other_rows():
    frame = table().assign(y=np.arange(240) // 7 % 2 * (np.arange(240) < 238)).sample(frac=1, random_state=0)
    folds, moved = datalint.splitter(spec_of(), frame), frame.sort_values("t0")
    with pytest.raises(ValueError, match="made for 240 rows, but X has 239"):
        folds.split(frame[1:])
    for x, y in [(moved, None), (moved[FEATURES].to_numpy(), frame.y), (moved[FEATURES] * 2, moved.y)]:
        with pytest.raises(ValueError, match="another order"):
            folds.split(x, y)
    with pytest.raises(datalint.CannotCheck, match="another order"):
        datalint.check(spec_of(), moved, cv=folds)
    for x, y in [
        (frame.reset_index(drop=True), 1 - frame.y),
        (frame[FEATURES] * 2, None),
        (pl.from_pandas(frame), None),
    ]:
        assert len(list(folds.split(x, y))) == 5


@pytest.mark.parametrize(
    ("keys", "changes", "reason"),
    [
        ({"prediction_point": "t0", "label": {"column": "y", "maturation": "1y"}}, {}, "0 prediction points from then"),
        (
            {"prediction_point": "t0", "label": {"column": "y", "maturation": "1y"}, "split": {"strategy": "purged"}},
            {},
            "label period meets those of fold 1",
        ),
        (
            {"entities": ["user"]},
            {"user": np.arange(240) % 3},
            "each `user` kept together, the rows make only 3 groups",
        ),
        ({"entities": ["user"], "prediction_point": "t0"}, {"user": 1}, "declare `scoring: known`"),
        (
            {"prediction_point": "t0", "label": {"column": "y", "maturation": "7d"}},
            {"t0": START},
            "the same prediction",
        ),
        ({"entities": ["patient"]}, {}, "depend on `patient`, which the data lacks"),
    ],
)
def test_it_says_why_there_are_no_folds(keys, changes, reason):
    with pytest.raises(datalint.CannotCheck, match=reason):
        datalint.splitter(spec_of(**keys), table().assign(**changes))
