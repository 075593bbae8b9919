"""Coordinates, against Venice's own answers."""

import base64
import json

import pytest
from support import lines_of

from floodmark import Coordinate, End, InvalidError, PluginPosition


def test_texts_are_read_and_written_as_venice_does():
    for line in lines_of("vectors/coordinates.jsonl"):
        it = Coordinate.decode(line["text"])
        assert (it.topic, it.partition, it.sequence_id) == (line["topic"], line["partition"], line["sequence_id"])
        assert it.position == {0: line["offset"], -1: End.LATEST, -2: End.EARLIEST}[line["position_type"]]
        assert (it.encode(line["version"]), str(it), it.store_name) == (line["text"], line["display"], line["store"])
        assert json.loads(it.to_json(line["version"])) == line
        assert Coordinate.from_json(json.dumps(line)) == it


def test_pairs_compare_as_in_venice():
    for line in lines_of("vectors/comparisons.jsonl"):
        a, b = Coordinate.decode(line["a"]), Coordinate.decode(line["b"])
        assert (a == b, len({a, b}) == 1) == (line["equal"], line["equal"]), line["note"]
        if line["result"] == "error":
            pytest.raises(InvalidError, a.compare, b)
        else:
            assert a.compare(b) == line["result"], line["note"]


def test_a_plugins_position_and_a_negative_partition_survive_the_text():
    it = Coordinate("t", -3, PluginPosition(-7, b"\0\xff"), 9, "org.example.Factory")
    assert vars(Coordinate.decode(it.encode())) == vars(it)


def test_a_text_that_breaks_off_gives_a_warning():
    cut = base64.b64encode(base64.b64decode(Coordinate("t", 0, 5, 9).encode())[:-3]).decode()
    with pytest.warns(UserWarning):
        assert Coordinate.decode(cut).sequence_id is None


@pytest.mark.parametrize("parts", [("t", 0, -2), ("t", 2**31, 0), (None, 0, 0), ("t", 0, "latest")])
def test_wrong_parts_are_refused(parts):
    with pytest.raises(InvalidError):
        Coordinate(*parts)
