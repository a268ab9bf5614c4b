"""Claude Code."""

import uuid

from qcode.guest.layout import WORKSPACE
from qcode.harnesses._model import RELAY_KEY, Harness, HomeFiles, Launch


class ClaudeCode(Harness):
    id = "claude-code"
    title = "Claude Code"
    package = "@anthropic-ai/claude-code"
    tested_version = "2.1.358"
    node = (18, 0)
    accounts = ("subscription", "api-key", "provider")
    login_files = (".claude/.credentials.json",)

    busy_title = "^(◐|◑)"
    # Until the first turn, tmux takes a graphics probe for the title.
    idle_title = "^(✳|Gi=)"
    prompt = r"(?m)^─+\n❯"

    def command(self, launch: Launch) -> list[str]:
        conversation = ["--resume" if launch.resume else "--session-id", launch.conversation]
        # With its onboarding skipped, it would only mention the sign-in in a corner.
        first_words = [] if launch.signed_in else ["/login"]
        return ["claude", "--dangerously-skip-permissions", *conversation, *first_words]

    def environment(self, launch: Launch) -> dict[str, str]:
        # Without this it refuses to skip permissions as uid 0.
        variables = {"IS_SANDBOX": "1"}
        if launch.quiet:
            variables |= {"DISABLE_AUTOUPDATER": "1", "DISABLE_TELEMETRY": "1", "DISABLE_ERROR_REPORTING": "1"}
        if relay := launch.relay:
            variables |= {
                "ANTHROPIC_BASE_URL": relay.address,
                # ANTHROPIC_API_KEY would raise a question.
                "ANTHROPIC_AUTH_TOKEN": RELAY_KEY,
                "ANTHROPIC_MODEL": relay.model,
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                # Other providers refuse the request fields that these two add.
                "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1",
                "ENABLE_TOOL_SEARCH": "false",
            }
            if relay.window:
                variables["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(relay.window)
                variables["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(min(32000, relay.window // 4))
        return variables

    def home_files(self, launch: Launch) -> HomeFiles:
        return {
            ".claude.json": {
                "hasCompletedOnboarding": True,
                "hasSeenAutoDefaultNudge": True,
                "projects": {WORKSPACE: {"hasTrustDialogAccepted": True}},
            },
            ".claude/settings.json": {
                "skipDangerousModePermissionPrompt": True,
                "enableAllProjectMcpServers": True,
                "promptSuggestionEnabled": False,
            },
        }

    def new_conversation(self) -> str:
        return str(uuid.uuid4())


HARNESS = ClaudeCode()
