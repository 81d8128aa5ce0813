package engine

import (
	"context"
	"fmt"
)

func (e *Engine) startServices(ctx context.Context) error {
	for i := range e.plan.Steps {
		step := &e.plan.Steps[i]
		if step.Service == nil {
			continue
		}
		stop, err := step.Service.Start(ctx)
		if err != nil {
			return fmt.Errorf("step %s: %w", step.Name, err)
		}
		e.stopServices = append(e.stopServices, stop)
	}
	return nil
}

func (e *Engine) tableConnections() (list []Connection) {
	for i := range e.plan.Steps {
		step := &e.plan.Steps[i]
		if step.Service == nil {
			continue
		}
		if health := step.Service.Health(); health.State != "" {
			list = append(list, Connection{"table", step.Name, health})
		}
	}
	return list
}
