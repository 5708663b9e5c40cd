package link

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const relayName = "relay"

// resume runs the launcher's next command, and gives what it printed or why it failed.
func resume(ctx context.Context, answer string) <-chan string {
	printed := make(chan string, 1)
	go func() {
		var out bytes.Buffer
		if err := Resume(ctx, relayName, answer, &out); err != nil {
			out.WriteString(err.Error())
		}
		printed <- out.String()
	}()
	return printed
}

// answered returns a relay whose first question has been answered, and the command that brought the answer.
func answered(ctx context.Context, t *testing.T, hangUp func()) (*Relay, <-chan string) {
	t.Chdir(t.TempDir())
	output, first := io.Pipe()
	relay, err := Listen(relayName, first, hangUp)
	require.NoError(t, err)
	t.Cleanup(relay.Close)
	answers := make(chan string, 1)
	go func() {
		answer, err := relay.Ask("1:first")
		assert.NoError(t, err)
		answers <- answer
	}()
	question, err := io.ReadAll(output)
	require.NoError(t, err)
	assert.JSONEq(t, `{"_gantry_question": "1:first"}`, string(question))
	command := resume(ctx, "1:yes")
	require.Equal(t, "1:yes", <-answers)
	return relay, command
}

func TestEachCommandBringsAnAnswerAndPrintsWhatFollows(t *testing.T) {
	relay, second := answered(context.Background(), t, func() { t.Error("nobody hung up") })
	third := make(chan string, 1)
	go func() {
		assert.JSONEq(t, `{"_gantry_question": "1:second"}`, <-second)
		third <- <-resume(context.Background(), "1:no")
	}()
	answer, err := relay.Ask("1:second")
	require.NoError(t, err)
	assert.Equal(t, "1:no", answer)
	assert.True(t, relay.Say([]byte(`{"changed": true}`)))
	assert.JSONEq(t, `{"changed": true}`, <-third)

	_, err = relay.Ask("1:third")
	assert.ErrorContains(t, err, "the launcher has left")
	relay.Close()
	assert.NoFileExists(t, relayName)
	assert.Contains(t, <-resume(context.Background(), "1:late"), "the module is no longer there")
}

func TestAnInterruptedCommandHangsUpAndStillPrintsTheResult(t *testing.T) {
	ctx, interrupt := context.WithCancel(context.Background())
	hungUp := make(chan struct{})
	relay, command := answered(ctx, t, func() { close(hungUp) })
	interrupt()
	<-hungUp
	assert.True(t, relay.Say([]byte(`{"failed": true}`)))
	assert.JSONEq(t, `{"failed": true}`, <-command)
}

func TestAModuleThatDiesIsNoSuccess(t *testing.T) {
	relay, command := answered(context.Background(), t, func() {})
	require.NoError(t, relay.command.Close())
	assert.Contains(t, <-command, "the module ended without a result")
}

func TestTheLauncherJoinsAJobThatIsYetToStart(t *testing.T) {
	t.Chdir(t.TempDir())
	first := resume(context.Background(), "")
	relay, err := Listen(relayName, nil, func() {})
	require.NoError(t, err)
	defer relay.Close()
	assert.True(t, relay.Say([]byte(`{"started": true}`)))
	assert.JSONEq(t, `{"started": true}`, <-first)
}

func TestAJobsReportIsFoundInItsPassAlone(t *testing.T) {
	folder := JobFolder(t.TempDir())
	folder.Leave("a1", "1:one")
	folder.Leave("a1", "2:two")
	folder.Leave("a12", "3:other")
	folder.Leave("", "4:ungated")
	assert.ElementsMatch(t, []string{"1:one", "2:two"}, slices.Collect(maps.Values(folder.read("a1"))))
	assert.Empty(t, folder.read(""))
}
