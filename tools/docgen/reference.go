package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

func referenceIndex(modules []module) []byte {
	var page bytes.Buffer
	fmt.Fprintf(&page, "<!-- %s -->\n# Modules\n\n| Module | Purpose |\n|---|---|\n", generatedNotice)
	for _, m := range modules {
		fmt.Fprintf(&page, "| [%s](%[1]s.md) | %s |\n", m.Name, m.Summary)
	}
	return page.Bytes()
}

func referencePage(m module) []byte {
	var page bytes.Buffer
	fmt.Fprintf(&page, "<!-- %s -->\n# %s.%s\n\n%s. Since %s.\n\n", generatedNotice, collection, m.Name, m.Summary, m.versionAdded)
	for _, paragraph := range m.Info.Description {
		fmt.Fprintf(&page, "%s\n\n", paragraph)
	}
	if len(m.Aliases) > 0 {
		fmt.Fprintf(&page, "Also answers to %s.\n\n", codeList(m.Aliases, " and "))
	}
	if m.Group != "" {
		fmt.Fprintf(&page, "Takes `module_defaults` from `group/%s.%s`.\n\n", collection, m.Group)
	}
	fmt.Fprintf(&page, "## Examples\n\n```yaml\n%s```\n\n", m.examples)
	page.WriteString("## Options\n\n| Option | Type | Description |\n|---|---|---|\n")
	writeRows(&page, "", m.options)
	page.WriteString("\n## Result\n\n| Key | Type | Description |\n|---|---|---|\n")
	writeRows(&page, "", m.returns)
	return page.Bytes()
}

// writeRows gives each entry a row, and each entry within it.
func writeRows(page *bytes.Buffer, prefix string, entries []entry) {
	for _, e := range entries {
		kind := e.Type
		if e.Elements != "" {
			kind += " of " + e.Elements
		}
		if slices.Contains(e.Flags, "required") {
			kind += ", required"
		}
		text := slices.Clone(e.paragraphs)
		if len(e.Choices) > 0 {
			text = append(text, "Choices: "+codeList(e.Choices, ", ")+".")
		}
		if e.Default != nil {
			text = append(text, fmt.Sprintf("Default: `%v`.", e.Default))
		}
		if len(e.Aliases) > 0 {
			text = append(text, "Also spelled "+codeList(e.Aliases, " or ")+".")
		}
		if e.versionAdded != "" {
			text = append(text, "Since "+e.versionAdded+".")
		}
		fmt.Fprintf(page, "| `%s%s` | %s | %s |\n", prefix, e.Name, kind, strings.ReplaceAll(strings.Join(text, " "), "|", `\|`))
		writeRows(page, prefix+e.Name+".", e.entries)
	}
}
