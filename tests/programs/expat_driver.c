/* Parses a generated document in pieces of several sizes, and prints a hash of what the handlers saw. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "expat.h"

enum { SIZE = 256 * 1024, MAX_DEPTH = 12 };
static char document[SIZE + 1024];
static size_t length;
static uint32_t state = 1, hash, elements;

static uint32_t next(uint32_t limit) {
    state = state * 1664525u + 1013904223u;
    return (state >> 16) % limit;
}

static void put(const char *text) {
    while (*text)
        document[length++] = *text++;
}

static void element(int depth) {
    static const char *const names[] = {"item", "p", "m:section", "title", "m:r\xc3\xa9sum\xc3\xa9"};
    static const char *const attributes[] = {"", " id='a&#49;'", " m:kind=\"x &amp; y\" lang='en'"};
    static const char *const texts[] = {"some plain words, ", "&lt;&who;&gt;", "\r\n  ", "<!-- a note -->",
                                        "<![CDATA[a<b]]>", "<?step now?>", "\xe2\x82\xac 5"};
    const char *name = names[next(5)];
    put("<"), put(name), put(attributes[next(3)]), put(">");
    for (uint32_t parts = next(7); parts && length < SIZE; parts--)
        depth < MAX_DEPTH && next(3) == 0 ? element(depth + 1) : put(texts[next(7)]);
    put("</"), put(name), put(">");
}

static void on_text(void *unused, const char *text, int size) {
    while (size--)
        hash = hash * 31 + (unsigned char)*text++;
}

static void on_end(void *unused, const char *name) { on_text(unused, name, strlen(name)); }

static void on_start(void *unused, const char *name, const char **attributes) {
    for (elements++; *attributes; attributes++)
        on_end(unused, *attributes);
}

int main(void) {
    put("<?xml version='1.0'?><!DOCTYPE all [<!ENTITY who 'the reader'><!ATTLIST p class CDATA 'body'>]>");
    put("<all xmlns:m='urn:m'>");
    while (length < SIZE)
        element(0);
    put("</all>");
    for (size_t piece = 100; piece <= SIZE; piece *= 40) {
        XML_Parser parser = XML_ParserCreateNS(NULL, '|');
        /* A fixed salt makes the instruction count repeatable. */
        XML_SetHashSalt(parser, 7);
        XML_SetElementHandler(parser, on_start, on_end);
        XML_SetCharacterDataHandler(parser, on_text);
        for (size_t at = 0; at < length; at += piece) {
            int is_last = at + piece >= length;
            if (!XML_Parse(parser, document + at, is_last ? length - at : piece, is_last))
                return 1;
        }
        printf("%u elements, %lu lines, hash %08x\n", elements, XML_GetCurrentLineNumber(parser), hash);
        XML_ParserFree(parser);
    }
    return 0;
}
