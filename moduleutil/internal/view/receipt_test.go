package view

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/receipt"
)

func TestAReceiptFitsACommentWithItsFailureFirstAndKeepsTextAsText(t *testing.T) {
	file := &receipt.File{Plan: "p", State: receipt.PartlyUndone, Runs: []receipt.Run{{Action: "apply", Outcome: receipt.HasFailed}}}
	undo := &receipt.Undo{Kept: []string{strings.Repeat("k", 400)}, Unrestored: []string{strings.Repeat("u", 400)}}
	for range 3000 {
		file.Records = append(file.Records, &receipt.Record{Task: strings.Repeat("t", 400), Host: "h", Status: receipt.Applied, At: time.Now(), Undo: undo})
	}
	file.Records = append(file.Records, &receipt.Record{Task: "`@all`\n# <b>", Host: "h", Status: receipt.Failed, At: time.Now()})
	comment := Receipt(file, CommentLimit)
	assert.LessOrEqual(t, len(comment), CommentLimit)
	assert.Contains(t, comment, "### Entries\n\n- **failed** task `` `@all`\\n# <b> `` on `h`")
	assert.Contains(t, comment, "more, which the receipt's JSON lists")
}
