package run

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReplyIsOneLineOfTheSameJSONInPiecesOrWhole(t *testing.T) {
	artifact := map[string]any{"ü\n\"": []any{nil, json.Number("1.50"), []any{}, map[string]any{}}, "item": Notice{Text: "a\nb"}}
	for _, value := range []any{nil, "text", Finished{}, Finished{Artifact: artifact, HasMoreToCome: true}} {
		reply := Reply{Value: value, Notices: []Notice{{Text: "Wrote the plan."}}}
		var sent strings.Builder
		require.NoError(t, reply.Send(&sent))
		whole, err := json.Marshal(reply)
		require.NoError(t, err)
		assert.JSONEq(t, string(whole), sent.String())
		assert.Regexp(t, `^.+\n$`, sent.String())
	}
}
