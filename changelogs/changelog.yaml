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
        - An apply is refused if a script was edited, a file that it copies over has a hotfix, or its tasks have another order.
      bugfixes:
        - A plan that AWX passes as an artifact is no longer called edited or damaged on ansible-core 2.20 and 2.22.
        - A refusal, or an error at the end of a run, reaches the JSON and JUnit callbacks as a failed task with a recap.
        - An apply works with ``add_host`` and ``group_by`` on ansible-core 2.22, and from another checkout than the plan.
        - A list known after apply may have any number of items, for ECS and for charts.
        - k8s_info - a planned Secret is read key by key, and pods are unknown once their owner is planned to change.
        - >-
          A plan applies to an ECS service with a short ARN and to ECS resources with 50 tags, without the stamp, and says so.
        - >-
          An image's tag under ``version_consistency: disabled`` or a pull through cache is listed as not verified, and an image
          that the cache has yet to pull is not called missing. This uses ``ecr:DescribePullThroughCacheRules``.
        - helm - the files in a chart's ``.git`` folder no longer count as a change.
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
  0.3.0:
    release_date: "2026-12-30"
    changes:
      release_summary: One plan for the whole run, approved for one state, with no secret in it.
      major_changes:
        - A plan lists the tasks of every collection, and an apply checks the whole run before its first task.
        - An approval holds for one state. A plan that was applied and undone is spent.
        - Secrets are masked by value for the whole run, those from Ansible Vault and plain credentials too.
        - A plan ranks its dangers, and ``plan.html`` shows all of it.
      minor_changes:
        - Add the filters ``secret`` and ``known_after_apply``, and the callback ``plan``.
        - Add the settings ``gantry_staged``, ``gantry_max_age`` and ``gantry_unplanned``, and the artifact ``gantry_plan``.
        - Files that ``template``, ``copy``, ``lineinfile``, ``blockinfile``, ``replace`` and ``helm_pull`` would write are planned.
        - Placeholders go through filters.
        - A rollback in ``rescue`` runs under the plan that deployed.
        - plan_markdown - take the content of a plan file.
        - moduleutil - add ``Converge`` and ``Store``.
        - cfn_stack, cfn_changeset - give the stopped tasks and logs of an ECS service that fails in a stack.
        - helm - add ``crds``, and name the CRDs that are behind the chart's in the plan.
        - k8s - support ``validate``, ``merge_type`` on lists, and objects that are not stored, such as access reviews.
        - k8s, k8s_info - wait for ClusterOperators, go on past objects that vanish during a wait, and return ``reason``.
        - cfn_stack, cfn_changeset - add ``template_bucket_encryption``, and package stack sets and GraphQL APIs.
        - ecs_service, ecs_task - a check run looks up the images, roles, secrets, logs and network that the tasks need.
        - ecs_service, ecs_task - the plan gives the digest of a tag in ECR, and an approval holds for that image.
        - On a version of ansible-core that lacks something that Gantry needs, a task names it and the tested versions.
        - "``make release REPOSITORY=<URL>`` makes tarballs that Galaxy's importer accepts."
        - k8s - add ``append_hash`` and ``continue_on_error``, and return ``before`` and ``after`` in ``diff``.
        - k8s - add ``prune``, which removes the objects that have left a task.
        - k8s, k8s_info, helm - in a plan, what the API server has yet to assign is a placeholder, so a first install takes one plan.
        - Helm and Kubernetes modules - run a kubeconfig's login program once, and reuse its token for the run.
      bugfixes:
        - cfn_stack, cfn_changeset - show the edits that a change set leaves out.
        - cfn_stack, cfn_changeset - list a failed drift check under ``drift``, and add ``drift_not_checked``.
        - cfn_stack, cfn_changeset - refuse a local path that cannot be packaged before any write.
        - ECS modules - a rerun of an applied plan forces no deployment, registers no revision and runs no task again.
        - ecs_service - the plan shows the content of the revision that will run against the one that runs.
        - ecs_service, ecs_deployment - work on a service of Express Mode.
        - ecs_service, ecs_deployment - keep AWS's bake time on a change of strategy, and allow for it in the default wait.
        - ecs_service - wait for, and roll back, the count that new autoscaling bounds call for.
        - ecs_service - list and restore the scheduled actions that go with autoscaling, and retry its throttling.
        - ecs_service - a service can be removed and made again with its autoscaling in one plan.
        - ecs_cluster - a deletion waits for deleted services to drain.
        - Modules load on ansible-core 2.21 and later.
        - helm, helm_rollback, k8s - an approved plan holds for one cluster, one revision of a release and one state of each object.
        - helm - a line that differs on each rendering no longer hides the rest of its file from the plan.
        - helm, k8s - a removal no longer prints what the objects held.
        - k8s, k8s_info - ``hidden_fields`` also masks the copy of the object in kubectl's annotation.
        - k8s - a null in ``stringData`` removes the key, and one in a custom resource is stored.
        - k8s - a removal heeds ``label_selectors`` beside a name, and an object that is given twice is merged.
        - k8s - YAML text is read as Ansible reads it, so ``y`` is no boolean.
        - k8s - a server-side apply that only changes who owns a field is made.
        - k8s - a check result lacks what the task removes.
        - k8s - ``omit`` in a ``template`` leaves the key or list item out, on every version of ansible-core.
        - Before ansible-core 2.19, ``omit`` in a list or inside a text is no longer sent as its placeholder.
        - cfn_output - ``omit`` works in the lookup's keywords and in ``environment``.
      security_fixes:
        - A secret within a longer base64 text is masked to its first and last byte.
        - >-
          cfn_stack, cfn_changeset - an approval and a digest hold for one stack and its last operation. Allow
          ``cloudformation:ListStacks`` and ``DescribeStackEvents`` to the job that applies.
        - cfn_changeset - delete a failed or obsolete set of the task's name only as part of the plan.
        - ECS modules - an approval and a digest hold for one deployment of a service, and a plan that was undone is spent.
        - ecs_service - under a guard, a task fails if it displaced a deployment that began after its read.
        - AWS modules - never ask a proxy or ``endpoint_url`` for the instance's credentials.
      breaking_changes:
        - >-
          A task that is not in the plan, or differs from it, is refused in the real run, and fails the run even under
          ``ignore_errors``. Plan again with this release. If a task takes a file or a value that a script has made, give the
          script ``check_mode: false`` or ``creates``, or the task ``gantry_unplanned``.
        - >-
          A plan fails where a chart, template, definition, include, login or the name of something to remove is known only
          after apply, as when ``git`` would bring it. Set ``gantry_staged``, or give a command that only reads or makes files
          ``check_mode: false``.
        - >-
          A plan's ``dangers`` and ``other_tasks`` include the tasks that may run. A policy that must leave out those of a
          ``rescue`` can test ``aside`` on the task with the danger's ``step``.
        - >-
          The apply of a stage that leaves more to come exits with 20, not 0. In a pipeline that sets ``gantry_staged``, take
          20 as the sign to plan again. If you copied the GitLab recipe, also add its ``rules`` and ``allow_failure: false``.
        - >-
          The artifact ``gantry_plan`` has the new field ``packed``, and quotes keys such as ``80`` in its other fields. Pass it
          on whole, and read exact values from ``plan.json``.
        - >-
          While planning, ``lookup('password')`` no longer saves a new password. The apply does, so keep its file from that job.
        - >-
          cfn_stack, cfn_changeset - an empty ``template``, ``template_url`` or stack policy is an error. Use ``omit`` to keep
          the stack's own.
        - The plan file has format 2. Plan again to apply one of format 1.
        - >-
          An apply refuses a task of another collection that is new or has other arguments, and a run that would skip an
          approved task. Plan with the tags that you apply with. Pass a value that differs on each run through
          ``gantry.deploy.known_after_apply``, or set ``gantry_unplanned`` on its task.
        - >-
          An apply first replays the run in check mode, so lookups and tasks with ``check_mode: false`` run twice, and a
          refusal fails the run and not a task. Make such tasks safe to repeat.
        - >-
          Where all of Gantry's tasks are behind dynamic includes or in a second playbook, a plan or an apply fails. Add
          ``gantry.deploy.plan`` to ``callbacks_enabled``.
        - >-
          ``gantry_plan_out`` and ``gantry_approved`` hold for the whole run. Move one that ``set_fact`` or an included file
          sets to ``-e``, the inventory or a play's ``vars``. Give a nested ``ansible-playbook`` a plan file of its own.
        - >-
          To plan, apply or use ``plan_markdown``, the controller needs the binaries of its own platform. Install its
          companion collection too.
        - A plan run whose plan cannot be applied fails, even under ``ignore_errors``. Mend the task that it names.
        - An ``expect_plan`` or ``deny`` that came out null stops a real run. Use ``default(omit)`` to leave one out.
        - >-
          A secret in a result reads ``********(withheld)``, and a task that is given it fails. Read the value with
          ``k8s_info`` or the lookup ``cfn_output``.
        - moduleutil - calls that the manual did not show have changed. Move to ``Converge``, ``Store`` and ``StandIns``.
        - >-
          ecs_service - to turn autoscaling off, allow ``application-autoscaling:DescribeScheduledActions``. To go from
          capacity providers to ``launch_type``, allow ``ecs:DescribeClusters``. In a cluster with a default strategy that
          is now refused, so give ``capacity_provider_strategy`` instead.
        - ecs_service, ecs_task - push an image to ECR before the plan that deploys it, unless its tag is new.
        - >-
          ECS modules - an approved plan keeps its progress in the tag ``gantry.deploy/plan``. Allow ``ecs:TagResource``
          and ``ecs:ListTasks`` to the job that applies, and move any service with a short ARN to the long format.
        - >-
          k8s - a field that its kind lacks fails the task. Correct it, or set ``validate: {fail_on_error: false}``.
        - k8s, helm - an object in a namespace that nothing creates fails a check run too. Create it with an earlier Gantry task.
        - helm, helm_template - a number that loses digits, such as ``1.10``, fails the task if it lands in a text. Quote it.
        - helm - ``chart_version`` ``1.2`` is an exact tag in an OCI registry. Write ``~1.2`` for the range.
        - >-
          cfn_changeset - under ``expect_plan`` or an approved plan, a new stack's change set may not import what the
          plan showed as added. Keep the set first, and then plan its execution.
  0.4.0:
    release_date: "2027-01-04"
    changes:
      release_summary: Every task is held to the plan, a release can be undone, and a task costs little more than Ansible's own time.
      major_changes:
        - >-
          A module's process stays for the next task, on the controller and over SSH, and keeps its connections. Each task
          still has its own environment and credentials.
        - >-
          The playbooks ``gantry.deploy.plan`` and ``gantry.deploy.apply`` gate any playbook that is named after them,
          with no callback and no setting.
        - While planning, a Python module of another collection is stopped before it writes to AWS or Kubernetes.
        - A task of another collection is approved for the account and the cluster that its login leads to.
        - Every task is compared with the plan in the real run, just before it acts. One without an entry does not run.
        - >-
          What a check cannot learn is unknown in the plan, through any expression: the results of commands, what other
          collections would create, the time, generated passwords, and files that are yet to be written.
        - A plan lists the tasks that may run, such as those of an unknown condition, a command's handlers and each ``rescue``.
        - >-
          With ``gantry_atomic``, an apply that fails takes back what it wrote. The playbook ``gantry.deploy.undo`` does so later.
          A plan lists what cannot be taken back.
        - Each apply and undo leaves ``plan.receipt.json`` and ``plan.receipt.md``. With the receipt, a rerun skips what is finished.
        - >-
          Add ``k8s_exec``, ``k8s_cp``, ``k8s_log``, ``k8s_json_patch``, ``k8s_scale``, ``k8s_rollback``, ``k8s_taint``,
          ``k8s_service``, ``k8s_drain``, ``k8s_cluster_info``, and the lookups ``k8s`` and ``kustomize``. None needs kubectl.
      minor_changes:
        - A plan begins with what goes where, and each danger and heading names its host and its namespace or account.
        - Safeguards that weaken and capacity that shrinks are dangers, for the common stateful kinds of AWS and Kubernetes.
        - plan.html - search places, tasks and modules, filter by place, and follow a danger's link to its very change.
        - An AWS session and the account's ID are fetched once for a run.
        - A run asks once for each login which cluster it reaches, and the common kinds need no discovery.
        - >-
          helm - an install, a plan and an upgrade take fewer round trips. New ServiceAccounts, Secrets, ConfigMaps and
          Services that follow each other are created at once.
        - Planning a large chart takes half the memory, and writing a large plan a third.
        - A refusal names the option that differs.
        - moduleutil - add ``Undoable`` and ``Plan.Origin``, which give a module an undo.
        - >-
          k8s - one approval makes an object with ``generateName`` once. It gets the annotation ``gantry.deploy/plan``.
        - k8s - a new Job, or a Pod that ends by itself, counts among a plan's ``runs`` and not among its actions.
        - helm - only a plan's first revision of a release prunes its history, so that an undo finds the earlier one.
        - moduleutil - add ``RequireKnown``, ``Task.MarkResultUnknown`` and their kin, for options and results that are unknown.
        - The plan file has format 3. One of format 2 can still be applied.
        - One process on the controller, the gate, holds a run's state. A module runs once for a task, also under ``async``.
        - A plan of Helm and Kubernetes tasks no longer needs the CloudFormation binary.
        - moduleutil - add ``Plan.Progress``, and ``Plan.Assess`` for a module's own dangers.
        - Add ``make quick``. ``make test`` leaves the slowest tests to ``make test-slow``.
        - k8s_info - add ``metadata_only``.
        - A plan says where kubernetes.core's lookup or info modules have read a cluster without its planned changes.
        - A plan warns of a ``NoExecute`` taint, and of a Job's parallelism set to 0.
      security_fixes:
        - A plan masks what any filter makes of a secret.
        - >-
          A plan masks the results and facts of ``no_log`` tasks, private prompts, what comes from a secret store, and
          variables that are named like credentials.
        - The values of a vaulted JSON file are masked also where a YAML parser cannot read it.
        - >-
          A plan masks an option that its module calls ``no_log``, and a password in a header or in a call of curl or
          mysql.
        - A password that begins like a variable, a path or JSON is masked.
        - >-
          A plan keeps only the changed lines of a live file, and heeds ``diff: false`` on a play or a role.
        - >-
          A task with ``check_mode: false`` that is not in the plan no longer runs in the preflight.
        - A setting that cannot be read stops the run, and an ad-hoc command is refused under an approved plan.
        - A value known after apply is held to its source through filters.
        - From ansible-core 2.22, a run that plans or applies also hides what a filter makes of a secret in Ansible's own output.
        - SIGTERM leaves no decrypted file and no preflight behind.
      bugfixes:
        - A plan heeds ``DeletionPolicy`` and ``UpdateReplacePolicy``, and names the Secrets that go with a namespace.
        - A plan calls it a loss of data if another collection's task removes a store, such as an RDS instance.
        - A role that can write workloads or webhooks counts as strong. A hook's unchanged role is no danger.
        - A plan no longer counts a failed task as unchanged, nor warns of a log group or role that it creates itself.
        - k8s, helm - with ``force``, to wipe only ``last-applied-configuration`` is a modification and no replacement.
        - plan.html - a print holds the whole plan, and the toolbar covers no heading on a phone.
        - >-
          A plan run no longer overwrites a playbook that is named as its file, and a near miss of ``gantry_max_age``
          fails the run.
        - >-
          k8s - where a plan deletes an object and makes it again, one that somebody else has made again is refused, and
          not taken for the plan's own. With ``server_side_apply`` the old object no longer fails such a plan.
        - >-
          ecs_service - a rerun no longer deploys over a rollback that ECS describes in other words than it used to.
        - >-
          cfn_stack, cfn_changeset - a message that only quotes "does not exist" or "No updates" is no longer taken for
          a missing stack or an empty update.
        - >-
          ecs_task, ecs_service - a ``client_token`` that was used with other options or another revision starts a new run,
          which the plan shows. It used to fail the apply halfway. A check fails if the token's earlier run has failed.
        - ecs_service - a deletion no longer fails on autoscaling that has gone with the service.
        - k8s - an object as ``k8s_info`` read it can be written back, though its status has moved.
        - >-
          An apply is no longer refused because a task with ``check_mode: false`` has done its work while planning, and
          is then skipped by its condition.
        - A plan no longer fails on an ``unarchive`` into a folder that an earlier task makes.
        - A rerun notifies the handlers of what the earlier apply has changed.
        - >-
          In a ``rescue``, a task of any kind may restore what the plan found, and a rollback of a target that the plan has not
          written is no change.
        - A plan run and a preflight leave a persistent fact cache as it was.
        - A task with nothing to change no longer takes another account or cluster for the approved one.
        - >-
          k8s - ``prune`` leaves an object that Argo CD or another deployer has taken over, also by a client-side apply.
        - "k8s - ``state: patched`` with ``label_selectors`` and no name patches what matches. It used to do nothing."
        - >-
          k8s, helm - a dry run's refusal no longer fails a task where an earlier write may lift it, as for a default
          PriorityClass, a node port or a quota.
        - k8s - the fields of a custom resource under a new CRD are judged by the API server's own code.
        - k8s - ``wait`` waits for the pods of a StatefulSet that is updated ``OnDelete``.
        - "k8s - a second task with ``apply: true`` for one object no longer plans a change to kubectl's annotation."
        - A rerun is refused where a failed task would not meet what was set up for it, or a task now asks for something else.
        - The headline of a plan that failed says so, in ``plan.md``, ``plan.html`` and ``plan_markdown``. It could read "no changes".
        - A plan no longer says that data does not come back where a replaced resource holds none and only loses a protection.
        - cfn_stack - a check for drift that failed counts in a plan's ``summary.drift``, so a nightly check does not pass.
        - >-
          ecs_service, ecs_deployment, ecs_task - a plan takes ``paused`` and ``stopped_tasks`` for unknown where only the wait
          can tell them. A task under ``when: result.paused`` was left out, and the apply failed with the deployment paused.
        - k8s_info - a search with ``field_selectors``, or with a name and ``label_selectors``, sees what earlier tasks planned.
      breaking_changes:
        - >-
          A plan's ``dangers`` have other reasons, and more or fewer of each ``risk``. A policy on ``data`` now also stops
          fewer backups and other collections' removals, and passes a retained resource. One on ``access`` passes a new
          Kubernetes role with no strong right. Check yours against ``docs/reference/dangers.md``, and match no ``reason``.
        - >-
          ``check_mode: false`` no longer lets another collection's module write to AWS or Kubernetes while planning.
          If later tasks need what it makes, set ``gantry_staged``.
        - >-
          An apply is refused if a task of another collection would reach another account, region or cluster than in
          the plan run. Plan with a login for the same place. Where that cannot be told, use the same profile or context.
        - >-
          To plan a ``command`` or another collection's module under AWS or Kubernetes credentials, its host gets a
          binary of Gantry's. Set ``gantry_cache_dir`` where the home is read-only, or else only names are compared.
        - >-
          The ``diff`` of another collection's task in ``plan.json`` holds an excerpt of a long text. A policy that needs
          a whole file must read the file.
        - >-
          An apply must be able to write its receipt beside the plan. Where that folder is read-only, name another file with
          ``GANTRY_RECEIPT``.
        - >-
          A rerun no longer repeats a command that has finished. Give one that it must repeat ``changed_when: false`` or
          ``creates``. If later tasks use a command's output and a rerun may get another machine, set ``GANTRY_RECEIPT_KEY``.
        - >-
          An apply fails at its end if it has skipped a task that the plan said would change something. It used to warn.
        - >-
          An apply is refused if a task's ``retries``, ``until``, ``failed_when``, ``changed_when``, ``ignore_errors`` or
          ``ignore_unreachable`` is written otherwise than in the plan. After such an edit, plan again.
        - The setting ``gantry_staged`` must be true or false. Any other value was taken for false.
        - >-
          moduleutil - ``Task.Remember``, ``Recall``, ``Unknown`` and ``Produce`` are gone. Make the module a ``Resource``
          and hand it to ``Converge``. Then use ``Store.Put`` and ``Forecast.Unknown`` in its ``Predict``, ``Store.Get``
          in its ``Read``, and return from ``Outputs`` what was given to ``Produce``.
        - >-
          moduleutil - a module's own kinds of resource get only the general dangers. Set ``Plan.Assess`` to add more.
        - >-
          Every run needs the gate, so the controller must be Linux or macOS on amd64 or arm64, and an install from git
          builds one more binary. The tarball of ``make dist`` is now too large for Galaxy: publish ``make release``.
        - >-
          A plan of format 2 that deletes an object and makes it again under a ``field_manager`` of its own cannot be
          applied a second time once it has done so. Plan again.
        - >-
          A platform's binaries are now two companions. If your ``requirements.yml`` lists files or URLs, add
          ``gantry-deploy_helm_<platform>`` beside each ``gantry-deploy_<platform>``. From Galaxy, change only the versions.
        - >-
          The ``k8s`` modules have a binary of their own. If you have copied ``bin/helm`` into a ``library`` folder as ``k8s``
          or ``k8s_info``, copy ``bin/k8s`` instead.
        - >-
          helm, helm_rollback - ``wait`` and ``atomic`` fail unless a new pod of each workload is available, whatever its
          ``maxUnavailable``. Leave them out for a chart whose pods get ready only after a later task, such as a sealed Vault.
        - >-
          k8s - with ``wait``, ``prune`` removes objects after the rollout is ready, and none if it fails. If an old object
          keeps the new pods from starting, remove it in an earlier task.
        - >-
          k8s - ``delete_all`` with a blank selector fails; leave the selector out. So does ``state: present`` with
          ``label_selectors`` and no name; use ``state: patched``.
        - >-
          k8s, helm - a dry run's refusal that only a command or another collection's task would lift fails the plan.
          Set ``gantry_staged``.
