package planfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

// A Document is what the file of a plan or of a receipt holds.
type Document struct {
	Kind   string
	Format int
	// Fields is a struct with the other keys.
	Fields any
	// Lists holds the long lists by their keys, under each of which Fields has an empty one.
	Lists map[string]List
}

// A List is encoded one item at a time, since all of a large plan takes many times its size as plain data. Each item is
// an [*Item], or else a value that encodes as a JSON object.
type List []any

// ListOf returns a list that points to each of the values.
func ListOf[T any](values []T) List {
	list := make(List, len(values))
	for i := range values {
		list[i] = &values[i]
	}
	return list
}

// An Item keeps the texts that it was last encoded as, so that a file which is written after each task costs little for
// the entries that have not changed.
type Item struct {
	compact, indented []byte
	canonical         string
}

// Set makes value the item's content.
func (item *Item) Set(value any) error {
	compact, err := plain.Marshal(value)
	if err != nil || bytes.Equal(compact, item.compact) {
		return err
	}
	var canonical strings.Builder
	writeCanonical(&canonical, plain.Of(json.RawMessage(compact)))
	*item = Item{compact, indent(compact, itemPrefix), canonical.String()}
	return nil
}

const itemPrefix = "  "

// indent returns valid JSON as indented ASCII, with a prefix before each line but the first.
func indent(compact []byte, prefix string) []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, plain.ASCII(compact), prefix, " ")
	return out.Bytes()
}

// Encode returns the content of the document's file.
func (d Document) Encode() ([]byte, error) {
	var out bytes.Buffer
	_, err := d.write(&out)
	return out.Bytes(), err
}

// write writes the document's file with its checksum, and returns its content as plain data with [List]s. The file is ASCII,
// so that no tool's idea of encodings can damage it. An error of the writer is left for the caller to find.
func (d Document) write(to io.Writer) (content map[string]any, err error) {
	compact, err := plain.Marshal(d.Fields)
	if err != nil {
		return nil, err
	}
	if err := plain.Unmarshal(compact, &content); err != nil {
		return nil, err
	}
	content["kind"], content["format"] = d.Kind, json.Number(fmt.Sprint(d.Format))
	out, rest := &counter{to: to}, indent(compact, "")
	fmt.Fprintf(out, "{\n \"kind\": %q,\n \"format\": %d,", d.Kind, d.Format)
	listAt := map[string]string{}
	for key, list := range d.Lists {
		if len(list) > 0 {
			content[key], listAt[fmt.Sprintf(" %q: []", key)] = list, key
		}
	}
	for line := range strings.Lines(string(rest[len("{") : len(rest)-len("\n}")])) {
		empty := strings.TrimRight(line, ",\n")
		if key, isList := listAt[empty]; isList {
			if err := d.Lists[key].write(out, key); err != nil {
				return nil, err
			}
			line = line[len(empty):]
		}
		fmt.Fprint(out, line)
	}
	content["checksum"] = checksum(content)
	fmt.Fprintf(out, ",\n \"checksum\": %q\n}\n", content["checksum"])
	if out.bytes > limitBytes {
		return nil, plain.Sentencef("The %s is larger than the limit of %d MiB. Plan the playbook in parts.", d.Kind, limitBytes>>20)
	}
	return content, nil
}

func (l List) write(out io.Writer, key string) error {
	fmt.Fprintf(out, " %q: [", key)
	for i, value := range l {
		item, isEncoded := value.(*Item)
		if !isEncoded {
			compact, err := plain.Marshal(value)
			if err != nil {
				return err
			}
			item = &Item{indented: indent(compact, itemPrefix)}
		}
		fmt.Fprintf(out, "%s\n%s%s", strings.TrimSpace(separator(i)), itemPrefix, item.indented)
	}
	fmt.Fprint(out, "\n ]")
	return nil
}

// A counter counts the bytes that are written through it.
type counter struct {
	to    io.Writer
	bytes int
}

func (c *counter) Write(data []byte) (int, error) {
	c.bytes += len(data)
	return c.to.Write(data)
}
