package main

import "gantry.deploy/moduleutil"

// planEntry documents the key that moduleutil adds to the result of every module that changes things.
var planEntry = resultKey("plan", "dict", "What the task changed or, in check mode, would change.",
	resultKey("digest", "str", "Identifies this plan, for `expect_plan`."),
	resultKey("summary", "dict", "The number of changes for each action."),
	resultKey("settings", "list", "The changes that belong to no resource, each like an element of `changes.fields`."),
	resultKey("changes", "list", "One element for each resource that changes.",
		resultKey("action", "str", "One of `add`, `modify`, `replace`, `remove`, `import` and `unknown`."),
		resultKey("kind", "str", "The resource's type."),
		resultKey("name", "str", "The resource's name."),
		resultKey("conditional", "bool", "Whether a replacement is only possible."),
		resultKey("fields", "list", "The values that change.",
			resultKey("path", "str", "Where the value stands, such as `containers[web].image`."),
			resultKey("before", "raw", "The live value, or null where there is none."),
			resultKey("after", "raw", "The planned value, or null where there is none."),
		),
	),
)

func resultKey(name, kind, text string, contains ...entry) entry {
	e := entry{Key: moduleutil.Key{Name: name, Type: kind}, paragraphs: []string{text}, entries: contains}
	if kind == "list" {
		e.Elements = "dict"
	}
	return e
}
