// Writes the records of a BER file as JSON Lines, with the decoder that asn1c generates from gateway.asn.
// The printing is written for this one module, without printf, so that the time is mostly the decoder's.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "Record.h"

static char buffer[1 << 20], *out = buffer;

#define PUT(literal) (memcpy(out, literal, sizeof literal - 1), out += sizeof literal - 1)

static void put_number(unsigned long n) {
    char digits[20];
    int count = 0;
    do digits[count++] = '0' + n % 10; while (n /= 10);
    while (count) *out++ = digits[--count];
}

static void put_hex(const uint8_t *octets, int size) {
    for (int i = 0; i < size; i++) {
        *out++ = "0123456789abcdef"[octets[i] >> 4];
        *out++ = "0123456789abcdef"[octets[i] & 15];
    }
}

static void put_text(const OCTET_STRING_t *text) {
    for (int i = 0; i < text->size; i++) {
        if (text->buf[i] < ' ' || text->buf[i] == '"' || text->buf[i] == '\\') {
            PUT("\\u00");
            put_hex(text->buf + i, 1);
        } else {
            *out++ = text->buf[i];
        }
    }
}

static void put_digits(const OCTET_STRING_t *digits, int from) {
    for (int i = from; i < digits->size; i++) {
        *out++ = '0' + (digits->buf[i] & 15);
        if (digits->buf[i] >> 4 != 15) *out++ = '0' + (digits->buf[i] >> 4);
    }
}

static void put_time(const OCTET_STRING_t *time) {
    PUT("20");
    for (int i = 0; i < 6; i++) {
        put_hex(time->buf + i, 1);
        *out++ = i < 5 ? "--T::"[i] : time->buf[6];
    }
    put_hex(time->buf + 7, 1);
    PUT(":");
    put_hex(time->buf + 8, 1);
}

static void put_session(const Session_t *s) {
    static const char *causes[] = {"released", "volumeLimit", "timeLimit"};
    PUT("{\"session\":{\"recordType\":"), put_number(s->recordType);
    PUT(",\"imsi\":\""), put_digits(&s->imsi, 0);
    PUT("\",\"gateway\":{\"v4\":\"");
    for (int i = 0; i < 4; i++) put_number(s->gateway.choice.v4.buf[i]), *out++ = "...\""[i];
    PUT("},\"chargingID\":"), put_number(s->chargingID);
    PUT(",\"accessPoint\":\""), put_text(&s->accessPoint), PUT("\"");
    if (s->dynamic) *s->dynamic ? PUT(",\"dynamic\":true") : PUT(",\"dynamic\":false");
    PUT(",\"opened\":\""), put_time(&s->opened);
    PUT("\",\"duration\":"), put_number(s->duration);
    PUT(",\"cause\":\""), out = stpcpy(out, causes[s->cause]);
    PUT("\",\"nodeID\":\""), put_text(&s->nodeID);
    if (s->msisdn) PUT("\",\"msisdn\":\""), put_digits(s->msisdn, 1);
    PUT("\",\"location\":\""), put_hex(s->location.buf, s->location.size);
    PUT("\",\"services\":[");
    for (int i = 0; i < s->services.list.count; i++) {
        const Service_t *service = s->services.list.array[i];
        if (i) PUT(",");
        PUT("{\"ratingGroup\":"), put_number(service->ratingGroup);
        PUT(",\"firstUsed\":\""), put_time(&service->firstUsed);
        PUT("\",\"uplink\":"), put_number(service->uplink);
        PUT(",\"downlink\":"), put_number(service->downlink), PUT("}");
    }
    PUT("]}}\n");
}

int main(int argc, char **argv) {
    struct stat info;
    int input = argc == 3 ? open(argv[1], O_RDONLY) : -1;
    FILE *output = input < 0 ? NULL : fopen(argv[2], "w");
    if (!output || fstat(input, &info)) return perror("INPUT OUTPUT"), 1;
    const char *ber = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, input, 0);
    for (off_t at = 0; at < info.st_size;) {
        Record_t *record = NULL;
        asn_dec_rval_t result = ber_decode(NULL, &asn_DEF_Record, (void **)&record, ber + at, info.st_size - at);
        if (result.code != RC_OK) return fprintf(stderr, "a bad record at %ld\n", (long)at), 1;
        put_session(&record->choice.session);
        ASN_STRUCT_FREE(asn_DEF_Record, record);
        at += result.consumed;
        if (out - buffer > sizeof buffer / 2 || at == info.st_size) fwrite(buffer, 1, out - buffer, output), out = buffer;
    }
    return fclose(output) != 0;
}
