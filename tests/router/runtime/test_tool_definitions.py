"""What the model is told about one of the router's tools."""

import json

from pydantic import BaseModel, Field

from router.api import AgentTool


class Page(BaseModel):
    title: str = Field(max_length=80, description="As shown")
    path: str = "/"
    job: int = Field(0, ge=0, lt=10**9)


def test_a_schema_keeps_only_what_the_model_needs():
    assert json.loads(AgentTool("show", "Show it", Page, None).definition.schema) == {
        "type": "object",
        "required": ["title"],
        "properties": {
            "title": {"type": "string", "maxLength": 80, "description": "As shown"},
            "path": {"type": "string", "default": "/"},
            "job": {"type": "integer"},
        },
    }
