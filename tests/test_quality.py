"""A fall in recall, or in the hook's silence, fails here. The queries are model-labelled, on the sample notes."""

WANTED = {
    ("shop", "flaky-upload-test"): [
        "resumable uploads go red now and then on the build server",
        "FileNotFoundError: chunk-0003.part",
    ],
    ("shop", "ci-runs-in-parallel"): ["write a pytest fixture that starts a mock server on port 8080 for CI"],
    ("shop", "use-pnpm"): ["npm install lodash for the checkout package", "why is there a second lockfile"],
    ("shop", "money-in-cents"): [
        "add a 7.5% tax to each invoice line and round the price",
        "can totals be floating point",
    ],
    ("shop", "refunds-go-through-the-ledger"): ["update the paid order to give the customer their money back"],
    ("shop", "payment-webhooks-repeat"): ["a customer got the confirmation email twice after paying"],
    ("shop", "search-migration-review"): ["is it safe to turn on search_v2 yet?", "where are search synonyms defined"],
    ("shop", "prefers-small-pull-requests"): ["put the refactoring and the new feature into one big pull request"],
    ("infra", "staging-database-access"): ["psql to the staging db just times out"],
    ("infra", "migrate-before-deploy"): ["rename the email column and roll out the new code"],
    ("infra", "no-friday-deploys"): ["it's Friday evening, ship this to production"],
    ("infra", "docker-layer-cache"): [
        "image builds reinstall all the dependencies every time, speed up the Dockerfile"
    ],
    ("infra", "terraform-state-lock"): ["terraform is stuck since I cancelled the pipeline"],
    ("infra", "certificates-renew-by-dns"): ["the wildcard cert didn't renew"],
    ("mobile", "offline-sync-conflicts"): ["two phones edited the same record offline, which change wins?"],
    ("mobile", "android-build-memory"): ["assembleRelease keeps running out of memory"],
    ("mobile", "push-notifications-ja"): ["深夜にプッシュ通知を送ってもいい？"],
}
NEEDLESS = {
    "shop": [
        "add a wishlist button to the product page",
        "the cart icon overlaps the logo on small screens",
        "translate the footer into French",
        "explain what a Python decorator is",
        "write tests for the address form's postcode validation",
        "thanks, that was really helpful",
    ],
    "infra": [
        "add a Grafana dashboard for queue depth",
        "how much are we spending on object storage?",
        "rotate the log files on the mail host weekly",
        "what's the difference between TCP and UDP",
    ],
    "mobile": [
        "add a dark theme to the settings screen",
        "the splash screen logo is blurry",
        "ログイン画面の色を青に変えて",
    ],
}
QUERIES = [(query, project, f"{name}.md") for (project, name), queries in WANTED.items() for query in queries]


def test_search_puts_the_right_note_first(samples):
    missed = [query for query, _, name in QUERIES if samples.found(query)[0] != name]
    assert len(missed) <= 1, missed


def test_the_hook_gives_the_right_note_and_little_else(samples):
    def given(prompt, project):
        return [f"{memory['title']}.md" for memory in samples.call("recall", inside=project, prompt=prompt)["memories"]]

    answers = [(query, name, given(query, project)) for query, project, name in QUERIES]
    assert len(missed := [query for query, name, files in answers if name not in files]) <= 3, missed
    assert len(wrong := [(query, file) for query, name, files in answers for file in files if file != name]) <= 2, wrong
    noise = [prompt for project, prompts in NEEDLESS.items() for prompt in prompts if given(prompt, project)]
    assert len(noise) <= 1, noise


def test_fifty_prompts_on_other_subjects_get_no_note_and_hardly_a_pointer(samples):
    asks = ["tell me about {}", "write a short poem on {}", "what is the history of {}?", "explain {} to a child"]
    asks += ["recommend a good book about {}"]
    subjects = [
        "sourdough bread",
        "the Roman empire",
        "black holes",
        "jazz piano",
        "growing tomatoes",
        "chess openings",
    ]
    subjects += ["coral reefs", "marathon training", "Impressionist painting", "honey bees"]
    prompts = [ask.format(subject) for ask in asks for subject in subjects]
    said = {prompt: samples.call("recall", inside="shop", prompt=prompt) for prompt in prompts}
    lines = [(prompt, line) for prompt, result in said.items() for line in result["context"].splitlines()]
    assert all(line.startswith("Maybe relevant") for _, line in lines), lines
    assert len(lines) <= 1, lines
