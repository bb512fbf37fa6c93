# Cases for the tools in tools.json:
#   toolmatrix run --tools data/tools.json --cases data/cases.yaml -m ALIAS
# Name a real model: the simulated ones follow generated prompts, not free wording like this.

- id: lyon
  prompt: What is the weather in Lyon, in celsius?
  expect:
    - name: get_weather
      arguments: {city: Lyon, unit: celsius}

- id: two-cities
  prompt: Is it warmer in Porto or in Lisbon right now?
  expect:  # in any order
    - name: get_weather
      arguments: {city: Porto, unit: {$optional: celsius}}
    - name: get_weather
      arguments: {city: {$any_of: [Lisbon, Lisboa]}, unit: {$optional: celsius}}

- id: ticket-after-a-question
  system: You work for a shop's support desk. Broken goods have high priority.
  messages:
    - {role: user, content: My mug arrived in pieces. Please open a ticket.}
    - {role: assistant, content: "I am sorry to hear that. What is the order's number?"}
  prompt: It is 4217.
  expect:
    - name: create_ticket
      arguments: {order_id: 4217, priority: high, summary: {$text: The mug arrived broken.}}

- id: thanks
  prompt: Thank you, that is all for today.
  expect: []  # no call
