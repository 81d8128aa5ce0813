package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-stream/weir/internal/dialect/streamdaq"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// These are streamdaq's routes, with its shapes and statuses. A task is a pipeline of the same name.

func (a *api) addTasks() {
	route := func(method, path, id, summary string) huma.Operation {
		op := operation(method, "/api/v1"+path, id, summary)
		op.Tags = []string{"streamdaq"}
		return op
	}
	create := route(http.MethodPost, "/bulk_create", "create-tasks", "Start tasks, or swap in new versions of them")
	create.DefaultStatus = http.StatusCreated
	add(a, create, a.createTasks)
	add(a, route(http.MethodGet, "/tasks", "list-tasks", "List the tasks by name"), a.listTasks)
	add(a, route(http.MethodGet, "/tasks/{name}", "get-task", "Show a task and its status"), a.getTask)
	add(a, route(http.MethodPut, "/tasks/{name}", "put-task", "Swap in a new version of a task"), a.putTask)
	add(a, route(http.MethodDelete, "/tasks/{name}", "delete-task", "Stop a task and delete its state"), a.deleteTask)
	add(a, route(http.MethodGet, "/session", "get-session", "Count the running tasks"), a.getSession)
	add(a, route(http.MethodGet, "/heartbeat", "heartbeat", "Whether the server is up"), func(context.Context, *struct{}) (*reply[Heartbeat], error) {
		return answer(Heartbeat{"OK", "streamdaq"}, nil)
	})
	add(a, route(http.MethodGet, "/config/options", "task-options", "List what tasks can use"), func(context.Context, *struct{}) (*reply[streamdaq.Names], error) {
		return answer(a.fleet.TaskOptions(), nil)
	})
}

// Heartbeat says that the server is up.
type Heartbeat struct {
	Status  string `json:"status"`
	Service string `json:"service"`
}

// Session describes the server.
type Session struct {
	Status      string `json:"status"`
	ActiveTasks int    `json:"active_tasks_count"`
	Version     string `json:"version"`
}

// TasksCreated says what became of each task.
type TasksCreated struct {
	Message  string   `json:"message"`
	TaskIDs  []string `json:"task_ids"`
	Details  []string `json:"details"`
	Warnings []string `json:"warnings,omitempty" doc:"State that a new version could not take over, and earlier outputs that were renamed."`
}

// TaskUpdated says that a task was swapped.
type TaskUpdated struct {
	Message  string   `json:"message"`
	TaskID   string   `json:"task_id"`
	Warnings []string `json:"warnings,omitempty" doc:"State that the new version could not take over."`
}

type tasksRequest struct {
	RawBody []byte `contentType:"application/json"`
}

func (a *api) task(name string) (*fleet.Pipeline, error) {
	if p, err := a.fleet.Get(name); err == nil && p.Definition().IsTask() {
		return p, nil
	}
	return nil, monitor.NotFound(fmt.Sprintf("there is no task %q", name))
}

// checkTask returns the definition of a task's next version.
func (a *api) checkTask(name string, text []byte) (host.Definition, error) {
	d := host.Definition{Source: string(text), TaskVersion: 1}
	if p, err := a.fleet.Get(name); err == nil {
		if !p.Definition().IsTask() {
			return d, huma.Error400BadRequest(fmt.Sprintf("%q is the name of a pipeline that is not a task", name))
		}
		d.TaskVersion += p.Definition().TaskVersion
	}
	mistake, err := a.fleet.Check(name, d)
	switch {
	case err != nil:
		return d, huma.Error400BadRequest(err.Error())
	case mistake == nil:
		return d, nil
	case mistake.Malformed:
		return d, huma.Error422UnprocessableEntity(mistake.Err().Error())
	}
	return d, huma.Error400BadRequest(mistake.Err().Error())
}

// startTask discards state that does not fit, since streamdaq swaps a task whatever has changed.
func (a *api) startTask(name string, d host.Definition) (created bool, warnings []string, err error) {
	_, outcome, err := a.fleet.Put(name, d, fleet.Reset)
	if err != nil {
		return false, nil, huma.Error500InternalServerError(name + ": " + err.Error())
	}
	for _, step := range outcome.Reset {
		warnings = append(warnings, fmt.Sprintf("%s: the step %q could not keep its state, and starts afresh", name, step))
	}
	for _, file := range outcome.SetAside {
		warnings = append(warnings, fmt.Sprintf("%s: an earlier output was renamed to %s", name, file))
	}
	return outcome.Created, warnings, nil
}

func (a *api) createTasks(_ context.Context, r *tasksRequest) (*reply[TasksCreated], error) {
	var tasks []json.RawMessage
	if err := json.Unmarshal(r.RawBody, &tasks); err != nil || tasks == nil {
		return nil, huma.Error422UnprocessableEntity("the body must be a JSON array of tasks")
	}
	result, definitions := TasksCreated{TaskIDs: []string{}, Details: []string{}}, make([]host.Definition, len(tasks))
	for i, text := range tasks {
		var task struct{ Name string }
		err := json.Unmarshal(text, &task)
		if err != nil || task.Name == "" || slices.Contains(result.TaskIDs, task.Name) {
			return nil, huma.Error422UnprocessableEntity(fmt.Sprintf("task %d must be an object with a `name` of its own", i+1))
		}
		if definitions[i], err = a.checkTask(task.Name, text); err != nil {
			return nil, err
		}
		result.TaskIDs = append(result.TaskIDs, task.Name)
	}
	for i, name := range result.TaskIDs {
		created, warnings, err := a.startTask(name, definitions[i])
		if err != nil {
			return nil, err
		}
		detail := name + " was hot-swapped"
		if created {
			detail = name + " was created and started"
		}
		result.Details, result.Warnings = append(result.Details, detail), append(result.Warnings, warnings...)
	}
	result.Message = fmt.Sprintf("%d task(s) started", len(tasks))
	return answer(result, nil)
}

type putTaskRequest struct {
	Named
	RawBody []byte `contentType:"application/json"`
}

func (a *api) putTask(_ context.Context, r *putTaskRequest) (*reply[TaskUpdated], error) {
	if _, err := a.task(r.Name); err != nil {
		return nil, err
	}
	var task struct{ Name string }
	if err := json.Unmarshal(r.RawBody, &task); err != nil || task.Name != r.Name {
		return nil, huma.Error422UnprocessableEntity(fmt.Sprintf("the body must be one task, whose `name` is %q", r.Name))
	}
	d, err := a.checkTask(r.Name, r.RawBody)
	if err != nil {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	_, warnings, err := a.startTask(r.Name, d)
	return answer(TaskUpdated{r.Name + " was hot-swapped", r.Name, warnings}, err)
}

// taskStatus is running or finished, as streamdaq has it, but never passes off a failure or a pause as either.
func taskStatus(status fleet.Status) fleet.Status {
	if status == fleet.Starting || status == fleet.Finishing {
		return fleet.Running
	}
	return status
}

func describeTask(p *fleet.Pipeline) (json.RawMessage, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal([]byte(p.Definition().Shown()), &members); err != nil {
		return nil, err
	}
	members["status"] = record.Text(string(taskStatus(p.Status()))).AppendJSON(nil)
	return json.Marshal(members)
}

func (a *api) getTask(_ context.Context, r *Named) (*reply[json.RawMessage], error) {
	p, err := a.task(r.Name)
	if err != nil {
		return nil, err
	}
	return answer(describeTask(p))
}

func (a *api) tasks() []*fleet.Pipeline {
	return slices.DeleteFunc(a.fleet.List(), func(p *fleet.Pipeline) bool { return !p.Definition().IsTask() })
}

func (a *api) listTasks(context.Context, *struct{}) (_ *reply[map[string]json.RawMessage], err error) {
	tasks := map[string]json.RawMessage{}
	for _, p := range a.tasks() {
		if tasks[p.Name], err = describeTask(p); err != nil {
			return nil, err
		}
	}
	return answer(tasks, nil)
}

func (a *api) deleteTask(_ context.Context, r *Named) (*struct{}, error) {
	p, err := a.task(r.Name)
	if err != nil {
		return nil, err
	}
	return nil, p.Delete()
}

func (a *api) getSession(context.Context, *struct{}) (*reply[Session], error) {
	session := Session{Status: "running", Version: a.version}
	for _, p := range a.tasks() {
		if taskStatus(p.Status()) == fleet.Running {
			session.ActiveTasks++
		}
	}
	return answer(session, nil)
}
