import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydib.errors import InputError
from raydib.registry import METHODS
from raydib.search.launch import checked
from raydib.search.options import check_keys
from raydib.space.document import read_yaml
from raydib.space.domain import Choices, Range
from raydib.space.file import Space, shipped
from raydib.space.json_schema import json_schema
from raydib.space.search import seconds

DATA = "data: {name: digits}\n"


def domain(name, raw):
    return check_keys(Space.load({"methods": {"logitboost": {name: raw}}}))["logitboost"][name]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATA + "method: {dib: {}}", "line 2: method: unknown key; did you mean 'methods'"),
        (DATA + "methods:\n  dib:\n    round: 3", r"line 4: methods.dib.round: .*'rounds'"),
        (DATA + "methods: {LogitBoost: {}}", "unknown method; did you mean 'logitboost'"),
        ("data: {nmae: digits}\nmethods: {dib: }", "data.nmae: unknown key; did you mean 'name'"),
        (DATA + "methods: {dib: {rounds: 0}}", "rounds: 0 should be greater than or equal to 1"),
        (DATA + "methods: {dib: {rounds: true}}", "True should be a number"),
        (DATA + "methods: {dib: {rounds: []}}", "give 1 to 1000 choices"),
        (DATA + "methods: {dib: {rounds: {low: 5, high: 2}}}", "is above"),
        (DATA + "methods: {dib: {rounds: {lo: 1, high: 2}}}", "did you mean 'low'"),
        (DATA + "methods: {dib: {recipe: {low: fast, high: paper}}}", "a range needs numbers"),
        (DATA + "methods: {dib: {learning_rate: .nan}}", "finite"),
        (DATA + "methods: {dib: {weight_decay: {low: 0, high: 1, log: true}}}", "above 0"),
        (DATA + "methods: {dib: }\nsearch: {time_limit: soon}", "line 3.*90s, 15m or 2h"),
        (DATA + "methods: {dib: }\nresources: {gpus: 1}", "did you mean 'gpu'"),
        (DATA + "methods: {dib: }\nresources: {dibb: {gpu: 1}}", "did you mean 'dib'"),
        (DATA + "methods: {dib: }\nnetworks: {a: [{type: conv, widht: 3}]}", "mean 'width'"),
        (DATA + "methods: {dib: }\nmethods: {single: }", "line 3: not valid YAML.*duplicate"),
        (DATA + "methods: [", "not valid YAML"),
        (DATA + "methods: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (DATA, "methods: this is required"),
        ("", "expected the sections"),
        ("a: " + "[" * 50 + "]" * 50, "nested more than"),
        ("a: " + "[" * 5000, "nested more than"),
        ("#" * 1_000_001, "over the limit"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, message):
    (tmp_path / "space.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        checked(tmp_path / "space.yaml")


def test_aliases_cannot_blow_a_small_file_up(tmp_path):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 20)}]" for n in range(1, 9)]
    (tmp_path / "space.yaml").write_text("\n".join(["a0: &a0 [1]", *lines]))
    with pytest.raises(InputError, match="100,000 values"):
        Space.load(tmp_path / "space.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_alike(tmp_path, encoding):
    text = "data:\r\n  path: café.csv\r\nmethods:\r\n  logitboost: {learning_rate: 1e-3}\r\n"
    (tmp_path / "space.yaml").write_bytes(text.encode(encoding))
    space = Space.load(tmp_path / "space.yaml")
    assert space.data.path == tmp_path / "café.csv"
    assert check_keys(space)["logitboost"]["learning_rate"] == Choices((0.001,))


def test_a_range_takes_the_type_of_its_setting():
    assert domain("prior_weight", {"low": 0, "high": 1}).points() == [0, 0.25, 0.5, 0.75, 1]
    assert not domain("prior_weight", {"low": 0, "high": 1}).finite
    assert list(domain("leaves", {"low": 2, "high": 9, "step": 3}).points()) == [2, 5, 8]
    assert domain("prior_weight", {"low": 0, "high": 0.3, "step": 0.1}).points() == [
        0,
        0.1,
        0.2,
        0.3,
    ]
    assert domain("leaves", {"low": 4, "high": 4}) == domain("leaves", [4, 4]) == Choices((4,))


@given(
    st.floats(0.001, 0.4), st.floats(0.5, 1), st.sampled_from([{}, {"log": True}, {"step": 0.07}])
)
def test_every_point_of_a_range_lies_in_it(low, high, form):
    found = domain("learning_rate", {"low": round(low, 4), "high": high, **form})
    assert isinstance(found, Range)
    assert all(point in found for point in found.points())
    assert len(set(found.points())) == len(found.points())


@pytest.mark.parametrize(("text", "value"), [("90s", 90), ("1h30m", 5400), ("2 Hours", 7200)])
def test_durations(text, value):
    assert seconds(text) == value


@pytest.mark.parametrize("name", shipped())
def test_shipped_spaces_are_valid_and_survive_storage(name):
    space = checked(name)
    assert Space.stored(space.to_json()).model_dump() == space.model_dump()
    schema = json_schema({key: method.settings for key, method in METHODS.items()})
    jsonschema.validate(read_yaml(shipped()[name]), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"methods": {"dib": {"round": 3}}}, schema)
