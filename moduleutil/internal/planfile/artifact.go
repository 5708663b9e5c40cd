package planfile

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

const (
	// packedKey is the artifact's key for the whole plan file. Its text is packedPrefix and then the file, in gzip and base64.
	packedKey    = "packed"
	packedPrefix = "gzip:"
)

var errDamaged = errors.New("was edited or damaged after it was written")

// Artifact returns a plan file's content in the form that AWX passes from one job to the next. On that way a text such as
// "1234" may become a number, so the artifact holds the file twice: as fields for a pipeline to read, and packed into one text.
func Artifact(file []byte) (map[string]any, error) {
	var content map[string]any
	if err := plain.Unmarshal(file, &content); err != nil {
		return nil, err
	}
	packed := newPacker()
	_, _ = packed.Write(file) // A buffer takes every write.
	return packed.artifact(content), nil
}

// A packer compresses the file that is written to it.
type packer struct {
	*gzip.Writer
	packed *bytes.Buffer
}

func newPacker() packer {
	var packed bytes.Buffer
	return packer{gzip.NewWriter(&packed), &packed}
}

// artifact returns that of the file, which has the content.
func (p packer) artifact(content map[string]any) map[string]any {
	_ = p.Close()
	artifact := loadable(content).(map[string]any)
	artifact[packedKey] = packedPrefix + base64.StdEncoding.EncodeToString(p.packed.Bytes())
	return artifact
}

// A loadableItem is an item of a [List], which is made [loadable] only while it is encoded.
type loadableItem struct{ value any }

func (item loadableItem) MarshalJSON() ([]byte, error) {
	return plain.Marshal(loadable(plain.Of(item.value)))
}

// Unpack returns the plan file's content that an [Artifact] was made of, and any other content as it is. An error
// continues a sentence whose subject is the plan.
func Unpack(artifact map[string]any) (map[string]any, error) {
	packed, isPacked := artifact[packedKey].(string)
	if !isPacked {
		return artifact, nil
	}
	in, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(strings.TrimPrefix(packed, packedPrefix))))
	if err != nil {
		return nil, errDamaged
	}
	file, err := io.ReadAll(io.LimitReader(in, limitBytes))
	if err != nil {
		return nil, errDamaged
	}
	var content map[string]any
	if err := plain.Unmarshal(file, &content); err != nil {
		return nil, errDamaged
	}
	fields := maps.Clone(artifact)
	delete(fields, packedKey)
	if !isSameOrRetyped(loadable(content), fields) {
		return nil, errDamaged
	}
	return content, nil
}

// loadable returns a copy of data with quotes around each text that could keep Ansible from loading it, or whose value
// there cannot be told. Each key that would get a type is quoted too, since two such keys may become one.
func loadable(data any) any {
	switch data := data.(type) {
	case map[string]any:
		copied := make(map[string]any, len(data))
		for _, key := range slices.Sorted(maps.Keys(data)) {
			name := key
			if hasType(key) {
				name = strconv.Quote(key)
			}
			copied[name] = loadable(data[key])
		}
		return copied
	case []any:
		copied := make([]any, len(data))
		for i, item := range data {
			copied[i] = loadable(item)
		}
		return copied
	case List:
		items := make([]any, len(data))
		for i, value := range data {
			items[i] = loadableItem{value}
		}
		return items
	case string:
		if _, isKnown := retyped(data); !isKnown {
			return strconv.Quote(data)
		}
	}
	return data
}

// isSameOrRetyped reports whether the data that has arrived is what was sent, but for texts that have been given their type.
func isSameOrRetyped(sent, arrived any) bool {
	switch sent := sent.(type) {
	case map[string]any:
		arrived, isMapping := arrived.(map[string]any)
		return isMapping && maps.EqualFunc(sent, arrived, isSameOrRetyped)
	case []any:
		arrived, isList := arrived.([]any)
		return isList && slices.EqualFunc(sent, arrived, isSameOrRetyped)
	case string:
		value, _ := retyped(sent)
		return arrived == sent || isSameScalar(value, arrived)
	}
	return isSameScalar(sent, arrived)
}
