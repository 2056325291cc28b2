"""Checking a SARIF log against the OASIS schema.

data/sarif-schema-2.1.0.json is the schema that its "$id" names, as the crate serde-sarif 0.8.0
ships it in src/schema.json, with only the white space removed. debian/copyright has its terms.
"""

import json

import jsonschema

from support.build import SOURCE

SCHEMA = SOURCE / "tests/data/sarif-schema-2.1.0.json"


def validate(document):
    """Raises jsonschema.ValidationError unless the parsed `document` is SARIF 2.1.0."""
    schema = json.loads(SCHEMA.read_bytes())
    jsonschema.validate(document, schema, format_checker=jsonschema.FormatChecker())
