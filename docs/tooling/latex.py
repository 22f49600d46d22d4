"""A Sphinx extension that warns of bad LaTeX, which MathJax would show only in the browser."""

from docutils import nodes
from math_core import LatexError, LatexToMathML
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.typing import ExtensionMetadata

_logger = logging.getLogger(__name__)
_parser = LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)


def _parse_maths(app: Sphinx, doctree: nodes.document) -> None:
    for node in doctree.findall(lambda node: isinstance(node, nodes.math | nodes.math_block)):
        try:
            _parser.convert_with_local_state(node.astext(), displaystyle=True)
        except LatexError as error:
            _logger.warning("Bad LaTeX (%s): %s", error, node.astext(), location=node)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.connect("doctree-read", _parse_maths)
    return {"parallel_read_safe": True}
