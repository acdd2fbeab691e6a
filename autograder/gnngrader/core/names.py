"""Names that released notebooks rely on, so they never change."""

BUNDLE_FILE = "gnncourse-bundle.zip"
# Both the helper's distribution and the folder that it installs into.
HELPER = "gnncourse_helper"
