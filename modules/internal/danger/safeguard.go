package danger

import (
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// A Safeguard is a field that protects a resource's data, keeps it serving or limits its rights.
type Safeguard struct {
	// Kind and Path match the resource's kind and the field's path.
	Kind, Path Pattern
	// Default stands for a value that is not set. It is nil where the service has none.
	Default any
	Weakens Trend
	// When limits the safeguard to some changes of the field. If it is nil, it applies to all.
	When func(change moduleutil.Change, field moduleutil.Field) bool
	// Danger is what is then at stake. Its Detail is filled in.
	Danger moduleutil.Danger
}

// What is at stake when a safeguard weakens, in any service.
var (
	Expiry = moduleutil.Danger{
		Risk: moduleutil.Data, Rank: RankExpiry, Reason: "its data is deleted sooner, older data too", Stays: "what has expired by then does not come back",
	}
	Backups = moduleutil.Danger{
		Risk: moduleutil.Data, Rank: RankBackups, Reason: "it keeps fewer backups, or none", Stays: "backups that are dropped or missed do not come back",
	}
	MajorVersion = moduleutil.Danger{
		Risk: moduleutil.Outage, Rank: RankMajorVersion, Reason: "it moves to another major version, and its data may not go back",
		Stays: "it may not be able to return to the earlier version",
	}
	Protection   = moduleutil.Danger{Risk: moduleutil.Data, Rank: RankProtection, Reason: "it is less protected from deletion", KeepsData: true}
	OtherRole    = moduleutil.Danger{Risk: moduleutil.Access, Rank: RankOtherRole, Reason: "it runs with another role"}
	Encryption   = moduleutil.Danger{Risk: moduleutil.Access, Rank: RankEncryption, Reason: "it is no longer encrypted"}
	ScaledToZero = moduleutil.Danger{Risk: moduleutil.Outage, Rank: RankStopped, Reason: "it is scaled to 0"}
	Capacity     = moduleutil.Danger{Risk: moduleutil.Outage, Rank: RankCapacity, Reason: "its capacity shrinks"}
	Redundancy   = moduleutil.Danger{Risk: moduleutil.Outage, Rank: RankAvailability, Reason: "it is more likely to go down when a part fails"}
	Rollout      = moduleutil.Danger{Risk: moduleutil.Outage, Rank: RankAvailability, Reason: "more of it may be down during a rollout"}
	Recovery     = moduleutil.Danger{Risk: moduleutil.Outage, Rank: RankAvailability, Reason: "a bad deployment is no longer caught"}
)

const (
	countPath Pattern = `(?i)(^|\.)(replicas|maxReplicas|parallelism|desired(Count|Capacity|Size)|maxCapacity|maxSize)$`
	// A lower bound of 0 stops nothing by itself.
	boundPath Pattern = `(?i)(^|\.)(minReplicas|minCapacity|minSize)$`
)

// commonSafeguards apply to every kind, since one service's resource can describe another's.
var commonSafeguards = []Safeguard{
	{Path: countPath, Weakens: FallsToZero, Danger: ScaledToZero},
	{Path: countPath + `|` + boundPath, Weakens: Falls, Danger: Capacity},
	{Path: `(?i)\.(deletionProtection(Enabled)?|enableTerminationProtection|disableApiTermination)$`, Weakens: TurnsOff, Danger: Protection},
	{Path: `(?i)\.skipFinalSnapshot$`, Weakens: Becomes("true"), Danger: Protection},
	{Path: `(?i)(^|\.)(deletionPolicy|updateReplacePolicy|(persistentVolume)?reclaimPolicy)$`, Weakens: Descends("Retain|Orphan", "RetainExceptOnCreate", "Snapshot"), Danger: Protection},
	{Path: `(?i)\.backupRetentionPeriod$`, Default: 1, Weakens: Falls, Danger: Backups},
	{Path: `(?i)\.(multiAZ(Enabled)?|automaticFailoverEnabled)$`, Weakens: TurnsOff, Danger: Redundancy},
	{Path: `(?i)\.(storageEncrypted|encrypted|(atRest|transit)EncryptionEnabled)$`, Weakens: TurnsOff, Danger: Encryption},
}

// Weakening returns a danger for each kind of safeguard that the change weakens. A field counts for the first
// [Safeguard] that it weakens, and the service's own come first.
func (r Rules) Weakening(change moduleutil.Change) (found []moduleutil.Danger) {
	// An addition has earlier values only if it is a new revision of something.
	isNew := change.Action == moduleutil.Add && !slices.ContainsFunc(change.Fields, func(f moduleutil.Field) bool { return f.Before != nil })
	if isNew || change.Action == moduleutil.Remove {
		return nil
	}
	safeguards := slices.DeleteFunc(slices.Concat(r.Safeguards, commonSafeguards), func(s Safeguard) bool { return !s.Kind.Matches(change.Kind) })
	details := map[moduleutil.Danger][]string{}
	for _, field := range change.Fields {
		at := slices.IndexFunc(safeguards, func(s Safeguard) bool { return s.Path.Matches(field.Path) && s.isWeakenedBy(change, field) })
		if at < 0 {
			continue
		}
		danger := safeguards[at].Danger
		if details[danger] == nil {
			found = append(found, danger)
		}
		detail := tellingName(field.Path) + ": " + moduleutil.RenderValue(field.Before) + " → " + moduleutil.RenderValue(field.After)
		if !slices.Contains(details[danger], detail) {
			details[danger] = append(details[danger], detail)
		}
	}
	for i, danger := range found {
		found[i].Detail = strings.Join(details[danger], ", ")
	}
	return found
}

// tellingName returns the last name in a path, and as many before it as it takes to say what the field is.
func tellingName(path string) string {
	const vague Pattern = `enabled?|rollback|status|type|memory|cpu|storage|count|command|exec|port|httpGet|tcpSocket|grpc|version`
	name := moduleutil.NameAt(path)
	if parent, hasParent := strings.CutSuffix(path, "."+name); hasParent && parent != "Properties" && vague.isWhole(name) {
		return tellingName(parent) + "." + name
	}
	return name
}

// ItemStays is a [Safeguard.When] that leaves out a field which goes together with its item of a list, such as a container.
// It tells such an item by the loss of a field that every item must have.
func ItemStays(change moduleutil.Change, field moduleutil.Field) bool {
	item := field.Path[:strings.LastIndex(field.Path, "].")+1]
	return !slices.ContainsFunc(change.Fields, func(other moduleutil.Field) bool {
		return other.After == nil && slices.Contains([]string{item + ".name", item + ".Name", item + ".Status"}, other.Path)
	})
}

func (s Safeguard) isWeakenedBy(change moduleutil.Change, field moduleutil.Field) bool {
	before, after := textOf(field.Before, s.Default), textOf(field.After, s.Default)
	return before != after && s.Weakens(before, after) && (s.When == nil || s.When(change, field))
}
