"""Sphinx's settings. The source folder is the clone, so that links between its files hold."""

project = "gambench"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = project
html_show_copyright = False

root_doc = "docs/index"
include_patterns = ["*.md", "docs/**", "results/reference/*/tables/*.md"]
exclude_patterns = [".*", "docs/_build"]
# The committed tables are pages only so that the results can link to them.
suppress_warnings = ["toc.not_included"]
myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3

default_role = "literal"
smartquotes = False
# The usual styles drop a name's final underscore, and garble several names on one line.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = napoleon_use_rtype = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {
    "members": True,
    # Members are inherited from any class but these, which their own libraries describe.
    "inherited-members": "BaseEstimator,ClassifierMixin,RegressorMixin,BaseModel,Module,tuple",
    "exclude-members": "get_metadata_routing,set_fit_request,set_score_request,model_config",
}
toc_object_entries_show_parents = "hide"
