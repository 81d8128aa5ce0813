package cluster

import (
	"regexp"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/kafka"
	"github.com/weir-stream/weir/internal/exchange"
	"github.com/weir-stream/weir/internal/pipeline"
)

// names are what a cluster is called in Kafka. One access rule on their prefix covers them all.
type names struct{ group, changelog, exchange, control, rejects string }

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func namesOf(cluster string) (names, error) {
	if !validName.MatchString(cluster) || len(cluster) > 200 {
		return names{}, component.Usagef("a cluster's name has up to 200 letters, digits, - and _, which %q does not", cluster)
	}
	prefix := "weir-" + cluster
	return names{prefix, prefix + ".changelog", prefix + ".exchange", prefix + ".control", prefix + ".rejects"}, nil
}

// Check says why a pipeline cannot run on a cluster, or else where its steps' keys will be.
func Check(plan *pipeline.Pipeline) (layout []string, _ error) {
	const onlyKafka = "a cluster commits in Kafka's transactions, which cover only Kafka's topics"
	if plan.KeepsJournal() {
		return nil, component.Usagef("`journal` cannot run on a cluster: it holds the input in one order, in one state folder, and a cluster has neither; " +
			"its topics keep the input, so leave `journal` out")
	}
	for _, input := range plan.Inputs {
		if input.Shared == nil {
			return nil, component.Usagef("the %s input %s cannot run on a cluster: %s; have another pipeline write its records to a topic", input.Kind, input.Name, onlyKafka)
		}
		if input.Shared.HasPatterns() {
			return nil, component.Usagef("the input %s cannot run on a cluster with a pattern: keys are spread over the partitions that there are at the start; list its topics", input.Name)
		}
	}
	isTransactionalTopic := func(output *pipeline.Output) bool {
		shared, ok := output.Shared.(*kafka.SharedOutput)
		return ok && shared.IsTransactional()
	}
	for _, output := range plan.Outputs {
		if output.Shared == nil || !output.Shared.IsTransactional() {
			return nil, component.Usagef("the %s output %s cannot run on a cluster, which writes only in Kafka's or PostgreSQL's transactions; write a topic, and have another pipeline read it",
				output.Kind, output.Name)
		}
	}
	if plan.Rejects != nil && !isTransactionalTopic(plan.Rejects) {
		return nil, component.Usagef("a cluster's rejects cannot go to a %s output: %s; name a topic, or leave `rejects` out", plan.Rejects.Kind, onlyKafka)
	}
	if plan.Statistics != nil {
		return nil, component.Usagef("`statistics` cannot run on a cluster: they are kept by file")
	}
	spread, err := exchange.NewLayout(plan, 1)
	if err != nil {
		return nil, err
	}
	return exchange.Describe(spread.Placements()), nil
}
