# spec-kit's own cycle, for an engine that has no terminal and must start no program.
#
# A step of Claude's is a gate too: the engine pauses there, the router runs the step as a task,
# and answers "done". Each step has an input of the same name for its verdict.
schema_version: "1.0"
workflow:
  id: hermes-router
  name: Specify, plan, tasks, implement
  version: "1.0.0"

inputs:
  specify: { type: string, default: "" }
  review_spec: { type: string, default: "" }
  plan: { type: string, default: "" }
  review_plan: { type: string, default: "" }
  tasks: { type: string, default: "" }
  implement: { type: string, default: "" }

steps:
  - id: specify
    type: gate
    message: Claude writes the specification.
    options: [done, reject]
    on_reject: retry
    verdict_input: specify

  - id: review_spec
    type: gate
    message: Review the specification.
    options: [approve, reject]
    on_reject: retry
    verdict_input: review_spec

  - id: plan
    type: gate
    message: Claude writes the plan.
    options: [done, reject]
    on_reject: retry
    verdict_input: plan

  - id: review_plan
    type: gate
    message: Review the plan.
    options: [approve, reject]
    on_reject: retry
    verdict_input: review_plan

  - id: tasks
    type: gate
    message: Claude lists the tasks.
    options: [done, reject]
    on_reject: retry
    verdict_input: tasks

  - id: implement
    type: gate
    message: Claude implements them.
    options: [done, reject]
    on_reject: retry
    verdict_input: implement
