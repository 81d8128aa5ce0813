package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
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

func isLoopback(name string) bool {
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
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
	return c.exchange(ctx, method, path+"?"+query.Encode(), nil, into)
}

// Post is Call with a body of JSON.
func (c *Client) Post(ctx context.Context, path string, body, into any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return err
	}
	return c.exchange(ctx, http.MethodPost, path, &text, into)
}

// Download copies an answer of any length.
func (c *Client) Download(ctx context.Context, path string, query url.Values, to io.Writer) error {
	body, err := c.open(ctx, http.MethodGet, path+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(to, body)
	return err
}

func (c *Client) exchange(ctx context.Context, method, target string, body io.Reader, into any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	answer, err := c.open(ctx, method, target, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if into == nil {
		return nil
	}
	if err := json.NewDecoder(answer).Decode(into); err != nil {
		return fmt.Errorf("%s did not answer as Weir does: %w", c.URL, err)
	}
	return nil
}

// open returns the body of an answer that is a success.
func (c *Client) open(ctx context.Context, method, target string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+target, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot reach a server at %s: %w", c.URL, failure.Err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return nil, fmt.Errorf("%s needs its token; set %s, or give its folder with --root", c.URL, host.TokenVariable)
	}
	var problem struct{ Detail string }
	_ = json.NewDecoder(response.Body).Decode(&problem) // without a detail, the status will do
	return nil, errors.New(cmp.Or(problem.Detail, c.URL+" answered "+response.Status))
}
