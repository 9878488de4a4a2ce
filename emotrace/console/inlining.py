"""The console's page as one file that loads nothing."""

import posixpath
import re
from base64 import b64encode
from hashlib import sha256

from emotrace.console import assets

# The only forms of import and export that the modules use.
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(\..+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|const|class) (\w+))", re.MULTILINE)
_STYLESHEET = re.compile(r'<link rel="stylesheet" href="console/(.+?)">')
_LINKS = re.compile(r"<!-- files -->.*<!-- /files -->", re.DOTALL)


def inline_page(entry: str) -> tuple[str, str]:
    """The page that runs the module `entry`, cut in two where its body ends."""
    page = assets()["index.html"]
    style = "".join(assets()[name] for name in _STYLESHEET.findall(page))
    script = "const modules = {};\n" + "".join(_scopes(entry, {}).values())
    icon = b64encode(assets()["icon.svg"].encode()).decode()
    policy = (
        f"default-src 'none'; script-src '{_hash(script)}'; style-src '{_hash(style)}'; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<link rel="icon" href="data:image/svg+xml;base64,{icon}">\n'
        f'<style>{style}</style>\n<script type="module">{script}</script>'
    )
    opening, end, closing = _LINKS.sub(lambda _: head, page).rpartition("</body>")
    return opening, end + closing


def _scopes(name: str, done: dict[str, str]) -> dict[str, str]:
    """A module as a function that returns its exports, after those that it imports."""
    if name not in done:
        source = assets()[name]

        def link(statement: re.Match[str]) -> str:
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(name), statement[2]))
            _scopes(imported, done)
            return f'const {statement[1]} = modules["{imported}"];'

        exported = ", ".join(export for _, export in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(link, source))
        done[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exported} }};\n}})();\n'
    return done


def _hash(text: str) -> str:
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()
