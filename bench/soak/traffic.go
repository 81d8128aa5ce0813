package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

const (
	batchesPerSecond = 10
	// A device sends this many readings, one a second, and is never heard from again.
	readingsPerDevice = 10
	repeatEvery       = 50
)

// traffic posts readings from devices that come and go.
type traffic struct {
	url      string
	perBatch int

	made, records, repeats int64
}

// send posts batches until ctx ends. A request that has begun is seen through, so that the counts are exact.
func (t *traffic) send(ctx context.Context) error {
	for ticks := time.Tick(time.Second / batchesPerSecond); ; {
		select {
		case <-ctx.Done():
			return nil
		case now := <-ticks:
			if err := t.post(t.batch(now)); err != nil {
				return err
			}
		}
	}
}

func (t *traffic) batch(now time.Time) (body []byte) {
	places := int64(t.perBatch * batchesPerSecond)
	for range t.perBatch {
		// Each place has one device at a time, and the places change theirs at different times.
		place, round := t.made%places, t.made/places
		generation, start := (round+place)/readingsPerDevice, len(body)
		body = fmt.Appendf(body, `{"id":"r%d","at":%d,"device":"d%d-%d","bytes":%d}`+"\n", t.made, now.UnixMilli(), place, generation, round*(100+place))
		t.records++
		t.made++
		if t.made%repeatEvery == 0 {
			body = append(body, body[start:]...)
			t.records, t.repeats = t.records+1, t.repeats+1
		}
	}
	return body
}

func (t *traffic) post(body []byte) error {
	request, err := http.NewRequest(http.MethodPost, t.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Idempotency-Key", strconv.FormatInt(t.made, 10))
	_, err = fetch(request)
	return err
}

var client = http.Client{Timeout: time.Minute}

func fetch(request *http.Request) ([]byte, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", request.URL, response.Status, body)
	}
	return body, err
}
