package moduleutil

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"gantry.deploy/moduleutil/internal/link"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/wire"
)

// connect opens the task's way to the gate, if the launcher has sent a briefing. The working folder must still
// be the cache that the launcher started the module in.
func (t *Task) connect(ctx context.Context, text string, p process) (err error) {
	if text == "" {
		return nil
	}
	var briefing wire.Briefing
	if err := plain.Unmarshal([]byte(text), &briefing); err != nil {
		return fmt.Errorf("the gate's briefing cannot be read: %w", err)
	}
	folder, _ := os.Getwd()
	t.link.Jobs = link.JobFolder(folder)
	switch {
	case briefing.Relay == "":
		t.join(briefing, link.Socket(briefing.Socket))
		return nil
	case p.conversation != nil:
		t.join(briefing, func(question string) (string, error) { return p.conversation.ask(ctx, question) })
		return nil
	case briefing.IsJob: // A job outlives the launcher.
		t.relay, err = link.Listen(briefing.Relay, nil, func() {})
	default:
		unix.CloseOnExec(heldDescriptor)
		t.relay, err = link.Listen(briefing.Relay, p.streams, p.hangUp)
	}
	t.join(briefing, t.relay.Ask)
	return err
}

// join gives the task what the rest of the run knows.
func (t *Task) join(briefing wire.Briefing, channel link.Channel) {
	t.masks.Learn(briefing.Secrets)
	for _, file := range briefing.Files {
		file.Path, _ = filepath.Abs(ExpandPath(file.Path))
		t.files.Files = append(t.files.Files, file)
	}
	t.link.Begin(briefing, channel)
}

// deliver prints the task's result where Ansible waits for it.
func (t *Task) deliver(result map[string]any, stdout io.Writer) error {
	data, err := plain.Marshal(result)
	if err != nil {
		return err
	}
	isTold := false
	if t.relay != nil {
		t.relay.Close()
		isTold = t.relay.Say(data)
	}
	switch {
	case t.link.IsJob:
		if !isTold && t.link.Pass != "" && t.link.HasOutputs() {
			t.link.Jobs.Leave(t.link.Pass, result[reportKey].(string))
		}
		delete(result, reportKey)
		data, _ = plain.Marshal(result)
	case isTold:
		return nil
	}
	_, err = fmt.Fprintf(stdout, "%s\n", data)
	return err
}
