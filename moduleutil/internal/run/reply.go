package run

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"gantry.deploy/moduleutil/internal/plain"
)

// A Reply is the gate's answer to an event. An Error fails the task, or else the run.
type Reply struct {
	Value   any      `json:"value"`
	Error   string   `json:"error,omitempty"`
	Notices []Notice `json:"notices,omitempty"`
}

// A Notice is a text for Ansible to show.
type Notice struct {
	Text      string `json:"text"`
	Color     string `json:"color,omitempty"`
	IsWarning bool   `json:"warning,omitempty"`
}

// Send writes the reply as one line of JSON. A plan's artifact goes in pieces, since an encoder would hold all of its text.
func (r Reply) Send(to io.Writer) error {
	finished, _ := r.Value.(Finished)
	artifact := finished.Artifact
	if artifact == nil {
		return json.NewEncoder(to).Encode(r)
	}
	finished.Artifact = nil
	r.Value = finished
	reply := plain.Of(r).(map[string]any)
	reply["value"].(map[string]any)["artifact"] = artifact
	out := bufio.NewWriter(to)
	return cmp.Or(writeInPieces(out, reply), out.WriteByte('\n'), out.Flush())
}

// writeInPieces writes plain data as JSON. An error of the writer shows when that is flushed.
func writeInPieces(out *bufio.Writer, value any) (err error) {
	write := func(text string) { _, _ = out.WriteString(text) }
	switch value := value.(type) {
	case map[string]any:
		write("{")
		for i, key := range slices.Sorted(maps.Keys(value)) {
			write(comma(i) + `"` + plain.PythonText(key) + `":`)
			err = cmp.Or(err, writeInPieces(out, value[key]))
		}
		write("}")
	case []any:
		write("[")
		for i, item := range value {
			write(comma(i))
			err = cmp.Or(err, writeInPieces(out, item))
		}
		write("]")
	default:
		var data []byte
		data, err = plain.Marshal(value)
		_, _ = out.Write(data)
	}
	return err
}

func comma(position int) string {
	if position == 0 {
		return ""
	}
	return ","
}
