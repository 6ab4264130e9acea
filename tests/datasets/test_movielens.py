import http.server
import shutil
import threading
from functools import partial
from pathlib import Path

import pytest

from morlrun.errors import MissingDataError, UserError
from morlrun.files import file_digest
from tests.components import component

RATINGS = [(5, 20, 4, 900000002), (5, 10, 3, 900000001), (9, 20, 1, 900000003)]
FILMS = {10: ("Léon: The Professional", [1, 8]), 20: ('"Weird', [5]), 30: ("Unrated", [18])}
GENRES = {1: "Action", 5: "Comedy", 8: "Drama", 18: "Western"}


def lines(rows, separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows).encode("latin-1")


NAMED = [(film, title, "|".join(map(GENRES.get, its))) for film, (title, its) in FILMS.items()]
FLAGGED = [(f, t, "", "", "", *(int(g in its) for g in range(19))) for f, (t, its) in FILMS.items()]
RELEASES = {
    "ml_100k": {"u.data": lines(RATINGS, "\t"), "u.item": lines(FLAGGED, "|")},
    "ml_1m": {"ratings.dat": lines(RATINGS, "::"), "movies.dat": lines(NAMED, "::")},
    "ml_latest_small": {
        "ratings.csv": b"userId,movieId,rating,timestamp\n" + lines(RATINGS, ","),
        "movies.csv": b"movieId,title,genres\n"
        + lines([(f, '"A, B"', g) for f, _, g in NAMED], ","),
    },
}


@pytest.fixture(params=RELEASES)
def option(request):
    return request.param


@pytest.fixture
def files(option, write):
    folder = option.replace("_", "-")
    return [write(content, f"my [données]/{folder}/{n}") for n, content in RELEASES[option].items()]


def zipped(folder):
    return Path(shutil.make_archive(folder, "zip", folder.parent, folder.name))


def assert_is_the_sample(data):
    assert (data.user.tolist(), data.item.tolist()) == ([0, 0, 1], [0, 1, 1])
    assert data.rating.tolist() == [3, 4, 1]
    assert data.time.tolist() == [900000001, 900000002, 900000003]
    genres = data.groupings["genre"]
    named = [{genres.names[at] for at in row.nonzero()[0]} for row in genres.member]
    assert named == [{"Action", "Drama"}, {"Comedy"}]


def test_a_zip_a_folder_or_a_file_in_it(option, files):
    folder = files[0].parent
    for path in (folder, folder.parent, files[0], zipped(folder)):
        assert_is_the_sample(component("dataset", option, path=path).load())


def test_the_data_folder_is_searched(option, files, monkeypatch):
    with pytest.raises(MissingDataError, match=r"fetch https://.*\.zip and put it in"):
        component("dataset", option).load()
    monkeypatch.setenv("MORLRUN_DATA", str(files[0].parents[1]))
    assert_is_the_sample(component("dataset", option).load())


@pytest.mark.parametrize(
    ("which", "damage", "message"),
    [
        (0, lambda text: text[:-4], r"line \d: '900000' .* is cut short"),
        (0, lambda text: text[:-15], r"line \d: .* cells where"),
        (0, lambda text: text.replace(b"900000002", b"881250949"), "has 3 of 100,000 ratings"),
        (0, lambda text: text.replace(b"4", b"40"), "'40' .* not 0.5 to 5 stars"),
        (0, lambda text: b"<html>Not found</html>\n", "line 1"),
        (0, lambda text: b"", "empty|no rows"),
        (1, lambda text: text[: text.index(b"\n20") + 1], r"'20' .* is not in .*cut short"),
        (1, lambda text: text[: text.index(b"\n20") + 4], r"line \d"),
    ],
)
def test_a_damaged_file_is_named(option, files, which, damage, message):
    files[which].write_bytes(damage(files[which].read_bytes()))
    with pytest.raises(UserError, match=message) as refusal:
        component("dataset", option, path=files[0].parent).load()
    assert files[which].name in str(refusal.value)


def test_a_wrong_path_is_an_error_and_not_a_reason_to_skip(option, files):
    archive = zipped(files[0].parent)
    archive.write_bytes(archive.read_bytes()[:200])
    files[1].unlink()
    for path, message in ((archive, "cut short"), (files[0].parent, f"no {files[1].name}")):
        with pytest.raises(UserError, match=message) as refusal:
            component("dataset", option, path=path).load()
        assert not isinstance(refusal.value, MissingDataError)


@pytest.mark.parametrize("option", ["ml_100k"])
def test_a_download_is_checked_and_happens_once(option, files, monkeypatch, private_cache):
    archive, requests = zipped(files[0].parent), []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    server = http.server.HTTPServer(("127.0.0.1", 0), partial(Handler, directory=archive.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/{archive.name}"
    right = component("dataset", option, url=url, sha256=file_digest(archive))
    try:
        with pytest.raises(MissingDataError, match="MORLRUN_OFFLINE"):
            right.load()
        assert not requests
        monkeypatch.delenv("MORLRUN_OFFLINE")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(MissingDataError, match="could not be downloaded"):
            component("dataset", option, url=url + ".gone").load()
        with pytest.raises(UserError, match="checksum"):
            component("dataset", option, url=url).load()
        assert not list(private_cache.glob("downloads/*"))
        requests.clear()
        assert_is_the_sample(right.load())
        assert_is_the_sample(right.load())
        assert len(requests) == 1
    finally:
        server.shutdown()
        server.server_close()
