import httpx
import pytest

from drift_exporter.tools.demo.inbox import slack_html
from tests.stack.on_call import Inbox


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("*Quality:* `a*b*`", "<b>Quality:</b> <code>a*b*</code>"),
        ("`&lt;script&gt; &amp;amp;`", "<code>&lt;script&gt; &amp;amp;</code>"),
        ('<http://localhost/?a=1&b="|Open>', '<a href="http://localhost/?a=1&amp;b=&#34;">Open</a>'),
        ("<http://localhost/?a=1&copy=2|Open>", '<a href="http://localhost/?a=1&amp;copy=2">Open</a>'),
        ("<javascript:x|Open> <img src=x>\n*", "&lt;javascript:x|Open&gt; &lt;img src=x&gt;\n*"),
    ],
)
def test_slack_markup_becomes_html_and_the_rest_stays_text(text, shown):
    assert slack_html(text) == shown


def test_a_real_pager_key_and_a_malformed_body_are_refused(tmp_path):
    with Inbox(tmp_path) as inbox, httpx.Client(base_url=inbox.url, trust_env=False, timeout=30) as client:
        refused = client.post("/pager", json={"routing_key": "another", "event_action": "trigger"})
        assert (refused.status_code, "Delete the pager's url" in refused.text) == (400, True)
        for body in ("{", "[]", '{"attachments": 3}', '{"attachments": [{"text": 1}]}', '{"a": "\\ud800"}'):
            assert client.post("/chat", content=body).status_code == 400
        assert client.post("/pager", json={"routing_key": "demo", "payload": "x"}).status_code == 400
        assert "Nothing yet" in inbox.get("/").text

        assert client.post("/chat", content='{"attachments": [{}], "a": NaN}').status_code == 200
        assert client.post(
            "/pager", json={"routing_key": "demo", "links": [{"href": "javascript:1"}]}
        ).is_success
        assert 'href="javascript' not in inbox.get("/").raise_for_status().text
        assert len(inbox.get("/messages").json()) == 2
