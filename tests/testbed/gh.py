"""A stand-in for `gh api` that keeps the comments of pull request 7 in github.json, and lists one to a page."""

import argparse
import json
from pathlib import Path

ISSUES = "repos/example/shop/issues"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["api"])
    parser.add_argument("path")
    parser.add_argument("--method", default="GET")
    parser.add_argument("--input", type=Path)
    parser.add_argument("--paginate", action="store_true")
    parser.add_argument("--silent", action="store_true")
    call, store = parser.parse_args(), Path("github.json")
    comments = json.loads(store.read_text())
    if call.method == "PATCH":
        (comment,) = (comment for comment in comments if call.path == f"{ISSUES}/comments/{comment['id']}")
        comment.update(json.loads(call.input.read_text()))
    elif call.path != f"{ISSUES}/7/comments":
        parser.error("not found")
    elif call.method == "POST":
        author = {"login": "github-actions[bot]"}
        comments.append({"id": len(comments) + 1, "user": author, **json.loads(call.input.read_text())})
    else:
        pages = [[comment] for comment in comments] or [[]]
        print(*map(json.dumps, pages if call.paginate else pages[:1]), sep="")
    store.write_text(json.dumps(comments))


if __name__ == "__main__":
    main()
