"""What the user has to set up before an audit."""

UPSTREAM_PORT = 8790

_CONFIG = """\
# Give your gateway one route for each upstream API that you use, with any key, pointed at
#   {root}/v1       OpenAI, Anthropic, Gemini Interactions
#   {root}/v1beta   Gemini generateContent
# The simulator listens there while an audit runs. Turn off retries, cooldowns and fallbacks.
#
# For LiteLLM, this text is the config. Name the models that you really use: it maps options by name.
model_list:
  - model_name: audit-openai
    litellm_params: {{model: openai/gpt-4o, api_base: "{root}/v1", api_key: none}}
  - model_name: audit-anthropic
    litellm_params: {{model: anthropic/claude-sonnet-4-5, api_base: "{root}/v1/messages", api_key: none}}
  - model_name: audit-gemini
    litellm_params: {{model: gemini/gemini-3-pro-preview, api_base: "{root}/v1beta", api_key: none}}
router_settings: {{num_retries: 0, disable_cooldowns: true}}
general_settings: {{master_key: os.environ/LITELLM_MASTER_KEY}}  # a long random key that starts with sk-
#
# Then give each route an alias in toolmatrix.yaml:
#   models:
#     to-anthropic: {{dialect: openai-chat, model: audit-anthropic,
#                    base_url: "http://127.0.0.1:4000/v1", api_key_env: LITELLM_MASTER_KEY}}
# and run: toolmatrix audit -m to-anthropic{flag}"""


def audit_config(upstream_port: int = UPSTREAM_PORT) -> str:
    """LiteLLM's config for an audit, with the instructions for any other gateway as its comments."""
    flag = "" if upstream_port == UPSTREAM_PORT else f" --upstream-port {upstream_port}"
    return _CONFIG.format(root=f"http://127.0.0.1:{upstream_port}", flag=flag)
