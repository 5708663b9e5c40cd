package planfile

import (
	"bytes"
	"encoding/json"
	"fmt"

	"gantry.deploy/moduleutil/internal/plain"
)

// A Document is what the file of a plan or of a receipt holds.
type Document struct {
	Kind   string
	Format int
	// Fields is a struct with the other keys.
	Fields any
	// Entries, unless it is nil, is stored after those under the key "entries".
	Entries []*Item
}

// An Item is one of a document's entries. It keeps the texts that it was last encoded as, so that a file which is written
// after each task costs little for the entries that have not changed.
type Item struct {
	compact, indented []byte
	canonical         canonicalText
}

// Set makes value the item's content.
func (item *Item) Set(value any) error {
	compact, err := plain.Marshal(value)
	if err != nil || bytes.Equal(compact, item.compact) {
		return err
	}
	indented, content, err := expand(compact, "  ")
	if err != nil {
		return err
	}
	var canonical bytes.Buffer
	writeCanonical(&canonical, content)
	*item = Item{compact, indented, canonicalText(canonical.String())}
	return nil
}

// expand returns a JSON object as indented ASCII, with a prefix before each line but the first, and as plain data.
func expand(compact []byte, prefix string) (indented []byte, content map[string]any, err error) {
	var out bytes.Buffer
	if err := json.Indent(&out, plain.ASCII(compact), prefix, " "); err != nil {
		return nil, nil, err
	}
	err = plain.Unmarshal(compact, &content)
	return out.Bytes(), content, err
}

// Encode returns the content of the document's file, with its checksum. That is ASCII, so that no tool's idea of encodings
// can damage it.
func (d Document) Encode() ([]byte, error) {
	compact, err := plain.Marshal(d.Fields)
	if err != nil {
		return nil, err
	}
	fields, content, err := expand(compact, "")
	if err != nil {
		return nil, err
	}
	content["kind"], content["format"] = d.Kind, d.Format
	var out bytes.Buffer
	fmt.Fprintf(&out, "{\n \"kind\": %q,\n \"format\": %d,%s", d.Kind, d.Format, fields[len("{"):len(fields)-len("\n}")])
	if d.Entries != nil {
		content["entries"] = writeEntries(&out, d.Entries)
	}
	fmt.Fprintf(&out, ",\n \"checksum\": %q\n}\n", checksum(content))
	if out.Len() > limitBytes {
		return nil, plain.Sentencef("The %s is larger than the limit of %d MiB. Plan the playbook in parts.", d.Kind, limitBytes>>20)
	}
	return out.Bytes(), nil
}

// writeEntries adds the key "entries" to a file's text, and returns its value as the checksum needs it.
func writeEntries(out *bytes.Buffer, entries []*Item) []any {
	canonical := make([]any, len(entries))
	out.WriteString(",\n \"entries\": [")
	for i, item := range entries {
		if i > 0 {
			out.WriteByte(',')
		}
		out.WriteString("\n  ")
		out.Write(item.indented)
		canonical[i] = item.canonical
	}
	out.WriteString("\n ]")
	return canonical
}
