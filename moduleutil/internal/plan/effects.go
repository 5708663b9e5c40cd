package plan

// A Call is a task of another collection as the playbook gives it.
type Call struct {
	// Module is the module's fully qualified name.
	Module    string
	Arguments map[string]any
	// Files holds the text of the controller's files that the task takes, by the option that names each.
	Files map[string]any
	// Words is the command line of a task that runs a program.
	Words []string
}

// Effects is what can be told of a [Call] by its module and arguments alone. It informs the reviewer, and approves nothing.
type Effects struct {
	// IsForCluster tells that the task acts on a Kubernetes cluster, and Namespace is the one that it names there.
	IsForCluster bool
	Namespace    string
	// Removes holds the resources that the task removes, with their dangers.
	Removes []Change
	// Creates holds the Kind and Name of each resource that the task creates, as far as a later task may look for it.
	Creates []Change
}
