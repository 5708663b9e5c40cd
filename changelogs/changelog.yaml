---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: The first release, with modules for ECS, CloudFormation and Helm.
  0.2.0:
    release_date: "2026-12-27"
    changes:
      release_summary: Plan a whole playbook, approve it once, and apply exactly that.
      major_changes:
        - >-
          ``GANTRY_PLAN_OUT`` writes a playbook's plan and a summary for its reviewer. ``GANTRY_APPROVED`` applies that
          plan and refuses anything else.
        - In any check run, later tasks see what earlier ones would have made.
        - One ``requirements.yml`` serves Linux and macOS on amd64 and arm64, through companion collections.
      minor_changes:
        - AWS modules - add ``assume_role``.
        - cfn_stack, cfn_changeset - package local code and nested templates into ``template_bucket``.
        - cfn_stack - add ``drift``, and check a new stack's parameters and conditions in check mode.
        - ecs_service - add ``images`` and ``autoscaling``, and follow blue/green, linear and canary deployments.
        - ecs_service_info - add ``diagnose``.
        - ecs_taskdefinition_info - return ``options``, which ``ecs_taskdefinition`` takes.
        - helm - add ``wait_strategy`` and ``run_tests``, and support ``server_side`` and ``force_conflicts``.
        - helm - ask the API server by dry run before any write, and report the logs of failed pods.
        - ansible-lint finds a misspelt option.
        - A plan's digest has another value than in 0.1.0. Plan and apply with one version.
      security_fixes:
        - AWS modules - role and SSO profiles honour the endpoint, CA and proxy settings.
        - helm - mask each field that is made from a secret, in any encoding.
        - Terminal escape codes in events, logs and values are shown as text.
      bugfixes:
        - cfn_changeset - execute the set that was reviewed, and never a new one of its name.
        - cfn_stack - leave the parameters alone in a task that gives no template and no parameters.
        - cfn_stack - report no change for an unchanged stack with a transform.
        - ecs_service, ecs_taskdefinition - converge when ECS stores something other than what it was sent.
        - ecs_cluster - fail when provisioning does.
        - helm - show hooks and what ``force`` wipes in the plan, so that ``deny`` sees them.
        - helm - refuse an approved plan once ``lookup`` or the cluster's capabilities change what is rendered.
        - helm - add a port that shares its number with one of another protocol.
        - helm, helm_rollback - go on past errors in a rollback or removal, and report them all.
        - Tasks work with ``become_flags`` set to ``-i``, and on a target whose login prints a banner.
    modules:
      - {name: cfn_output_info, description: Read the outputs of CloudFormation stacks, namespace: ""}
      - {name: ecs_deployment, description: "Wait for, continue, stop or roll back an ECS deployment", namespace: ""}
      - {name: helm_pull, description: Download a Helm chart, namespace: ""}
      - {name: helm_registry_auth, description: "Log in to an OCI registry, or out of it", namespace: ""}
      - {name: k8s, description: Manage Kubernetes objects, namespace: ""}
      - {name: k8s_info, description: Read Kubernetes objects, namespace: ""}
    plugins:
      lookup:
        - {name: cfn_output, description: Read an output of a CloudFormation stack, namespace: null}
