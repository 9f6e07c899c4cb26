def pytest_addoption(parser):
    parser.addoption(
        "--update-cases",
        action="store_true",
        help="Write what the tool does now into fixtures/cases and the rules' examples. Read the diff afterwards.",
    )
