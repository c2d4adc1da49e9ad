import re


def claim_item(html):
    return re.search(r'(?s)<li id="claim-[^"]*C1">.*?</li>', html)[0]


def test_a_claim_shows_its_passage_as_printed_or_else_its_quote(delivered):
    item = claim_item(delivered.publish()[0])
    assert re.search('alt="The (passage|table) as printed" src="data:image/png', item) and "<q>" in item
    delivered.edit("summaries/secretary.claims.json", lambda data: data["claims"][0].update(anchor="secretary#page-2"))
    (delivered.run.workspace / "papers/secretary/lines.json").unlink()
    item = claim_item(delivered.publish()[0])
    assert "<img" not in item and "<q>" in item
