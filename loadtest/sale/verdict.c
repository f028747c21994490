#include "loadtest/sale/verdict.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void say(sale_result *result, const char *format, ...)
{
    size_t used = strlen(result->sentence);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->sentence + used, sizeof result->sentence - used, format, arguments);
    va_end(arguments);
}

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static void say_first_trouble(sale_result *result)
{
    int status = result->told.first_odd_status;
    if (status == STATUS_NO_ANSWER)
        say(result, "the first got no answer");
    else if (status == STATUS_NOT_SENT)
        say(result, "the first could not connect");
    else
        say(result, "the first got HTTP %d", status);
}

static void say_reservations(sale_result *result)
{
    const history_figures *told = &result->told;
    int64_t undecided = told->sent - told->accepted - told->out_of_stock;
    if (undecided > 0) {
        say(result, " %" PRId64 " order%s got neither 201 nor 409 (", undecided, plural(undecided));
        say_first_trouble(result);
        say(result, ").");
    }
    if (told->unknown > 0 && !result->plan.shared)
        say(result, " Of %" PRId64 " with an unknown outcome, %" PRId64 " went through.",
            told->unknown, result->books.unknown_placed);
    if (result->books.sold_to_others != 0)
        say(result, " Other orders changed the units sold by %+" PRId64 " meanwhile.",
            result->books.sold_to_others);
    if (told->sent < result->plan.orders)
        say(result, " --seconds ended the sale after %" PRId64 " of %" PRId64 " orders.",
            told->sent, result->plan.orders);
}

void verdict_reach(sale_result *result, const cause *trouble)
{
    const findings *books = &result->books;
    bool clean = findings_are_clean(books);
    bool decided_any = result->told.accepted + result->told.out_of_stock > 0;
    *result->sentence = '\0';
    if (!result->audited || (clean && !decided_any)) {
        result->verdict = SALE_UNCLEAR;
        say(result, "Could not tell: %s",
            result->audited ? "no order got 201 or 409; " : trouble->text);
        if (result->audited)
            say_first_trouble(result);
        say(result, ".");
        return;
    }

    result->verdict = clean ? SALE_HELD : SALE_BROKE;
    say(result, "With --lock %s the shop sold %s%" PRId64 " of %" PRId64 " unit%s", result->lock,
        clean && books->sold == books->stock && books->sold > 0 ? "exactly " : "", books->sold,
        books->stock, plural(books->stock));
    char faults[400];
    findings_describe(books, faults, sizeof faults);
    say(result, "%s%s.", clean ? ", and the books balance" : ": ", faults);
    say_reservations(result);
}
