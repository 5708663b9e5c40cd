---
DOCUMENTATION:
  name: cfn_output
  short_description: Read outputs of CloudFormation stacks
  version_added: 0.2.0
  description:
    - Returns the value of each output. A missing stack or output fails, and the message lists what there is.
    - In a check run it sees the stacks that earlier tasks planned, and gives a placeholder for a value that only
      the apply can tell.
    - It takes the connection options of M(gantry.deploy.cfn_output_info) as keywords, such as C(region) and
      C(profile). It reads the same environment variables, on the controller and in the keyword C(environment).
      Like any lookup, it does not see C(module_defaults).
  author: [The Gantry project]
  options:
    _terms:
      description: The outputs to read, each as C(stack.Key).
      type: list
      elements: str
      required: true

EXAMPLES: |
  - name: Give one stack the output of another
    gantry.deploy.cfn_stack:
      stack_name: workers
      template: stacks/workers.yml
      template_parameters:
        QueueUrl: "{{ lookup('gantry.deploy.cfn_output', 'jobs.QueueUrl', region='eu-west-1') }}"

RETURN:
  _raw:
    description: The values, in the order of the terms.
    type: list
    elements: str
