from random import Random

from migrator.project.words import Concordance


def test_it_finds_what_a_plain_scan_finds():
    random = Random(3)
    texts = [bytes(random.choices(b"abc_. \n\xff", k=random.randrange(200))) for _ in range(40)]
    concordance, sizes = Concordance(texts), set()
    for _ in range(600):
        needle = bytes(random.choices(b"aabbcc_. \xff", k=random.randrange(7)))

        found = concordance.holding(needle)

        assert found == [number for number, text in enumerate(texts) if needle in text]
        sizes.add(len(found))
    assert {0, 1, 40} <= sizes
