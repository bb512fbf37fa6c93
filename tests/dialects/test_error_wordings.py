"""One meaning in many wordings, from public bug reports or made up. All are model-labelled."""

import json

import pytest

from toolmatrix.dialects import parse_reply

WORDINGS = {
    "refusal": [
        (400, "Output blocked by content filtering policy"),
        (400, "Your request was rejected by the safety system."),
        (400, "The prompt was blocked by safety filters"),
        (400, "The prompt was blocked by your safety settings."),
        (400, "Candidate was blocked due to SAFETY"),
        (400, "Response was blocked due to PROHIBITED_CONTENT"),
        (400, "Invalid prompt: we've limited access to this content for safety reasons."),
        (400, "YOUR INPUT VIOLATES OUR CONTENT MODERATION GUIDELINES."),
        (400, "input contains sensitive words: [test]"),
        (400, "Input text data may contain inappropriate content."),
        (400, "Invalid 'input': it was blocked by moderation."),
        (400, "The guardrail intervened."),
        (400, "Violated guardrail policy"),
        (400, "This prompt did not pass moderation."),
        (400, "Your message triggered our content filters."),
        (400, "The prompt has been flagged as potentially harmful."),
        (400, "The request violates our usage policies."),
        (400, "输入包含敏感内容"),
        (400, {"code": "moderation_blocked"}),
        (400, {"code": "sensitive_words_detected"}),
        (403, "Content violates usage guidelines."),
        (403, "Request blocked by the Responsible AI service."),
        (422, "Unsafe content was detected in the input."),
        (451, "Our safety classifier declined this request."),
        (500, "Generation stopped by the content filter."),
    ],
    "forced_call_refused": [
        (400, "This model does not support required tool use"),
        (400, "Thinking mode does not support forcing a tool"),
        (400, "Forcing a specific function is not available."),
        (400, "You cannot force the model to call a tool while it reasons."),
        (400, "Required function calling is not supported."),
        (400, "Requiring a tool call is unsupported with streaming."),
        (400, "Mandatory tool calls are not implemented."),
        (400, "Tool use cannot be forced on this model."),
        (400, "Tool calling mode 'required' is not supported."),
        (400, "Only 'auto' tool selection is supported."),
        (422, "Named function calling is not enabled."),
        (501, "Required tool calls are not implemented."),
    ],
    "quota_exhausted": [
        (400, "Your account has run out of credits"),
        (400, "You have no remaining credits."),
        (400, "You do not have enough credits for this request."),
        (400, "Insufficient account balance."),
        (400, "Your payment is overdue."),
        (400, "Quota exceeded."),
        (403, "user quota is not enough"),
        (403, "Your team doesn't have credit: the balance has been exhausted."),
        (403, "The free allowance is used up."),
        (403, {"code": "insufficient_user_quota"}),
        (429, "Monthly quota exceeded"),
        (429, "You have exhausted your daily quota on this model."),
        (429, "You have reached your weekly token limit."),
        (429, "You have used up your daily free allocation."),
        (429, "You have used all of your free credits."),
        (429, "This key is limited to 1000 API calls / month."),
        (429, "You have reached the quota for this month."),
        (429, "Your credit limit has been reached."),
        (429, "Out of credit"),
        (429, {"code": "credits_exhausted"}),
        (429, {"code": "daily_cost_limit_exceeded"}),
        (429, {"code": "terminal_quota_exhausted"}),
        (500, "Your prepaid credits have run out."),
    ],
    "rate_limited": [
        (429, "Quota exceeded for requests per minute."),
        (429, "Per-minute quota exhausted. Upgrade for a higher monthly limit."),
        (429, "You exceeded your current quota, please check your plan and billing details"),
        (429, "Resource has been exhausted (e.g. check quota)."),
        (429, "This key is limited to 40 API calls / minute."),
        (429, "You are over your usage limit of 5 requests per second."),
        (429, "Quota exhausted. It resets in 20 seconds."),
        (429, "Rate limit exceeded. Add credits to raise it."),
        (429, "Too many requests. Plans start at $20 per month."),
        (429, "Blocked for the safety of the service: too many requests."),
        (429, {"code": "quota_exceeded", "message": "Tokens per minute limit exceeded."}),
        (429, {"type": "INSUFFICIENT QUOTA", "message": "You exceeded your limit of concurrent requests."}),
        (403, "Quota exceeded for quota metric 'Requests' and limit 'Requests per minute'."),
    ],
    "request_rejected": [
        (400, "Invalid schema for function 'f': 'safety' was rejected, as it has no type."),
        (400, "Request rejected: the property 'safety' has no type."),
        (400, 'Request rejected: unknown field "moderation".'),
        (400, "Request rejected: invalid safety setting."),
        (400, "GenerateContentRequest.safety_settings[4]: element predicate failed"),
        (400, "The property 'credits' is required, but has no type."),
        (400, "Tool 'check_monthly_quota' has a bad schema."),
        (400, "The schema's description 'Tell if we are out of credits' is too long."),
        (400, "The thinking budget is too low."),
        (400, "Insufficient token budget for reasoning."),
        (400, "Missing required function name."),
        (400, "Missing required tool call id."),
        (400, "A required tool call field is absent."),
        (400, "This model does not support tools."),
        (404, "No endpoints match your guardrail restrictions."),
        (400, "Field required, 'input': {'content': 'My post was blocked by moderation'}"),
        (422, {"detail": [{"msg": "Field required", "input": {"content": "I am out of credits"}}]}),
    ],
    "auth_failed": [
        (403, "Sorry, you have been blocked."),
        (403, "Your account has been blocked for violating our usage policies."),
        (403, "This key may not use the moderation endpoint."),
    ],
    "upstream_error": [
        (500, "The moderation service is unavailable."),
        (503, "No healthy upstream behind the load balancer."),
        (503, "The retry budget is exhausted."),
    ],
}


@pytest.mark.parametrize(
    ("failure", "status", "error"), [(failure, *row) for failure, rows in WORDINGS.items() for row in rows]
)
def test_an_error_is_classed_by_its_meaning(failure, status, error):
    error = {"message": error} if isinstance(error, str) else error
    assert parse_reply("openai-chat", json.dumps({"error": error}), status=status).failure == failure
