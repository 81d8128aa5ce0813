package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server/fleet"
)

// A Client calls a running server.
type Client struct {
	URL   string
	token string
}

// Dial finds a server and its token. With no address, it is the one whose root is home.
// With no home either, it is the one in the current folder, or else at DefaultAddress.
func Dial(address, home string) (*Client, error) {
	token, stored, err := findToken(home)
	found := address == ""
	if found && err == nil {
		address, err = readPrivate(home, addressFile)
	}
	if err != nil {
		return nil, err
	}
	if address == "" && home != "" {
		return nil, fmt.Errorf("no server is running in %s", home)
	}
	if address = cmp.Or(address, DefaultAddress); !strings.Contains(address, "://") {
		if !strings.Contains(address, ":") && strings.Trim(address, "0123456789") == "" {
			address = ":" + address
		}
		if strings.HasPrefix(address, ":") {
			address = "127.0.0.1" + address
		}
		address = "http://" + address
	}
	link, err := url.Parse(address)
	if err != nil || link.Host == "" {
		return nil, component.Usagef("--server takes an address such as %s, or the link that the server printed", DefaultAddress)
	}
	if linked, ok := strings.CutPrefix(link.Fragment, "token="); ok {
		token = linked
	} else if !isLoopback(link.Hostname()) && home == "" && stored != found {
		// Nobody asked for the current folder's token to go to another machine, or for its address to have theirs.
		token = ""
	}
	return &Client{link.Scheme + "://" + link.Host + strings.TrimSuffix(link.EscapedPath(), "/"), token}, nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// PipelinePath is the path of a pipeline, or of something under it.
func PipelinePath(name string, under ...string) string {
	path := pipelinesPath
	for _, part := range append([]string{name}, under...) {
		path += "/" + url.PathEscape(part)
	}
	return path
}

// Pipelines lists the server's pipelines.
func (c *Client) Pipelines(ctx context.Context) ([]fleet.Description, error) {
	var list PipelineList
	err := c.Call(ctx, http.MethodGet, pipelinesPath, nil, &list)
	return list.Pipelines, err
}

// Call makes a request with no body, and decodes the answer unless into is nil.
func (c *Client) Call(ctx context.Context, method, path string, query url.Values, into any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach a server at %s: %w", c.URL, failure.Err)
	}
	defer response.Body.Close()
	var problem struct{ Detail string }
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%s needs its token; set %s, or give its folder with --root", c.URL, fleet.TokenVariable)
	case response.StatusCode >= http.StatusMultipleChoices:
		_ = json.NewDecoder(response.Body).Decode(&problem) // without a detail, the status will do
		return errors.New(cmp.Or(problem.Detail, c.URL+" answered "+response.Status))
	case into == nil:
		return nil
	}
	if err := json.NewDecoder(response.Body).Decode(into); err != nil {
		return fmt.Errorf("%s did not answer as Weir does: %w", c.URL, err)
	}
	return nil
}
