// A small library of its own, with which `cudnn-compat run` guides the dynamic loader. LD_AUDIT names it, and the
// loader then asks it about each library before it searches. It lives in every child process, so it needs libc alone.
//
// CUDNN_COMPAT_RULES holds one rule a line, with tabs between four fields: "always" or "if-missing", the name that is
// asked for, the file to give, and a prefix that the asker's path must have. cudnn_shim/system/redirect.py writes it.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "abi/export.h"

namespace {

struct Rule {
  const char* when;
  const char* name;
  char* file;
  const char* asker_prefix;
  Rule* next;
};

char* rules_text = nullptr;
Rule* first_rule = nullptr;

// The rules are copied, because a program may overwrite its environment. They are never freed.
void read_rules() {
  const char* variable = std::getenv("CUDNN_COMPAT_RULES");
  rules_text = variable != nullptr ? strdup(variable) : nullptr;
  char* text = rules_text;
  Rule** place = &first_rule;
  while (char* line = strsep(&text, "\n")) {
    Rule rule{};
    rule.when = strsep(&line, "\t");
    rule.name = strsep(&line, "\t");
    rule.file = strsep(&line, "\t");
    rule.asker_prefix = line;
    if (line == nullptr) continue;
    *place = static_cast<Rule*>(std::malloc(sizeof(Rule)));
    if (*place == nullptr) return;
    **place = rule;
    place = &(*place)->next;
  }
}

// Returns whether any folder that the loader searches for this asker has the name. The loader's cache is not among
// them, so no "if-missing" rule is written for a name that it holds.
bool is_on_search_path(link_map* asker, const char* name) {
  Dl_serinfo size{};
  if (dlinfo(asker, RTLD_DI_SERINFOSIZE, &size) != 0) return true;
  auto* folders = static_cast<Dl_serinfo*>(std::malloc(size.dls_size));
  if (folders == nullptr) return true;
  folders->dls_size = size.dls_size;
  folders->dls_cnt = size.dls_cnt;
  bool is_found = dlinfo(asker, RTLD_DI_SERINFO, folders) != 0;
  const Dl_serpath* entries = folders->dls_serpath;
  for (unsigned index = 0; !is_found && index < folders->dls_cnt; ++index) {
    std::array<char, PATH_MAX> path{};
    const int length = std::snprintf(path.data(), path.size(), "%s/%s", entries[index].dls_name, name);
    is_found = length < PATH_MAX && access(path.data(), R_OK) == 0;
  }
  std::free(folders);
  return is_found;
}

bool applies(const Rule& rule, const char* asked, link_map* asker) {
  const bool is_always = std::strcmp(rule.when, "always") == 0;
  // A program that opens a replaced library by its path gets the replacement too.
  const char* last_slash = is_always ? std::strrchr(asked, '/') : nullptr;
  if (std::strcmp(rule.name, last_slash != nullptr ? last_slash + 1 : asked) != 0) return false;
  if (std::strncmp(asker->l_name, rule.asker_prefix, std::strlen(rule.asker_prefix)) != 0) return false;
  return is_always || !is_on_search_path(asker, asked);
}

}  // namespace

COMPAT_EXPORT unsigned la_version(unsigned /*newest*/) {
  read_rules();
  return 1;
}

// The loader sets each library's cookie to the address of its link map.
// NOLINTNEXTLINE(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name)
COMPAT_EXPORT char* la_objsearch(const char* name, uintptr_t* cookie, unsigned stage) {
  auto* asker = reinterpret_cast<link_map*>(*cookie);  // NOLINT(performance-no-int-to-ptr)
  for (const Rule* rule = first_rule; stage == LA_SER_ORIG && rule != nullptr; rule = rule->next) {
    if (applies(*rule, name, asker)) return rule->file;
  }
  return const_cast<char*>(name);
}

// Opens a name with this library as the asker, so that the folder from which it was loaded is searched.
COMPAT_EXPORT bool ccompat_open_beside(const char* name) { return dlopen(name, RTLD_LAZY) != nullptr; }
