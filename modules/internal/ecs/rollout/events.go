package rollout

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
)

// A service event has a time and a message, and no type. Once a rollback has ended, the service shows no
// other trace of it. So the functions here have to read messages, and each says what an unrecognised one means.
const (
	monitorFailure = `\(deployment (\S+)\) deployment failed: (tasks failed to start|alarm detected)`
	routineEvent   = `^\(service [^)]+\) (has reached a steady state|has started \d+ tasks|has stopped \d+ running tasks|` +
		`(de)?registered \d+ (targets|instances)|has begun draining connections|\(deployment \S+\) deployment completed)`
)

// eventsKept is how many of a service's events ECS returns.
const eventsKept = 100

// RolledBackSince reports whether the service's events show a rollback to its primary deployment after
// that time. If the circuit breaker or an alarm caused it, failed is the ID of the deployment that they stopped.
//
// An unrecognised message counts as neither, so false does not prove that there was no rollback. Use
// [IsQuietSince] for that.
func RolledBackSince(live *types.Service, since time.Time) (rolledBack bool, failed string) {
	messages := messagesOf(eventsSince(live, since))
	if len(messages) == 0 {
		return false, ""
	}
	failure := regexp.MustCompile(monitorFailure)
	for _, message := range messages {
		rolledBack = rolledBack || strings.Contains(message, "rolling back to deployment "+ptr.ToString(api.PrimaryOf(live).Id))
		if match := failure.FindStringSubmatch(message); match != nil {
			failed = cmp.Or(failed, match[1])
		}
	}
	return rolledBack, failed
}

// IsQuietSince reports whether the service shows that no deployment has begun or been rolled back after that
// time. Every event since then must be a known routine one, so an unrecognised message makes the answer no.
func IsQuietSince(live *types.Service, since time.Time) bool {
	messages := messagesOf(eventsSince(live, since))
	newer := api.FindDeployment(live, func(d types.Deployment) bool { return isAfter(d.CreatedAt, since) })
	if newer.Id != nil || len(messages) >= eventsKept {
		return false
	}
	routine := regexp.MustCompile(routineEvent)
	return !slices.ContainsFunc(messages, func(message string) bool { return !routine.MatchString(message) })
}

// eventsSince returns the events after that time, the newest first.
func eventsSince(live *types.Service, since time.Time) []types.ServiceEvent {
	return slices.DeleteFunc(slices.Clone(live.Events), func(event types.ServiceEvent) bool { return !isAfter(event.CreatedAt, since) })
}

// isAfter compares in milliseconds, as [api.LastActivity] gives times.
func isAfter(at *time.Time, since time.Time) bool {
	return ptr.ToTime(at).Round(time.Millisecond).After(since)
}
