# The yardstick's task: to find eight marks of Chat Completions by their syntax alone.
{ id: call, language: python, rule: { pattern: "$CLIENT.chat.completions.$METHOD($$$)" } }
---
{ id: old-call, language: python, rule: { pattern: "openai.ChatCompletion.$METHOD($$$)" } }
---
{ id: first-choice, language: python, rule: { pattern: "$RESULT.choices[0]" } }
---
{ id: usage, language: python, rule: { pattern: "$USAGE.prompt_tokens" } }
---
{ id: text, language: python, rule: { pattern: '{"type": "text", $$$}' } }
---
{ id: image, language: python, rule: { pattern: '{"type": "image_url", $$$}' } }
---
{ id: tool, language: python, rule: { pattern: '{"type": "function", "function": $FUNCTION}' } }
---
{ id: tool-result, language: python, rule: { pattern: '{"role": "tool", $$$}' } }
