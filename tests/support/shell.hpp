#pragma once

#include <functional>
#include <map>

#include "senary/sys/files.hpp"
#include "senary/sys/strings.hpp"

namespace senary::test {

/// How long a case waits for something that should happen at once.
inline constexpr Millis patience = 20s;

/// Paths and their content. A file that starts with `#!` is executable; a path that ends in `/` is a directory.
using Files = std::map<std::string, std::string>;

Files operator+(Files left, const Files& right);
void write_files(const std::string& root, const Files& files);

/// A `#!/bin/sh` script.
std::string script(std::string_view body);
/// A run script that does nothing until it is stopped.
std::string idle();

/// An installed tree: "full", "clients" and so on.
std::string staged(std::string_view tree = "full");

struct Outcome {
  int code = 0;
  /// Without final newlines.
  std::string out;
  std::string err;
};

/// Runs a program to its end, with no input.
Outcome run_program(const Strings& arguments);

/// A process that runs shell commands once we close its input, which also happens if we are killed.
class Cleaner {
 public:
  explicit Cleaner(const std::string& commands);
  Cleaner(const Cleaner&) = delete;
  Cleaner& operator=(const Cleaner&) = delete;
  ~Cleaner();

 private:
  Fd input_;
  pid_t pid_;
};

/// Somewhere that shell commands run, with senary first on PATH and a journal: a FIFO at $JOURNAL to which services
/// write lines, so that a case can wait for them and assert their order.
class Place {
 public:
  Place();
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  virtual ~Place();

  /// Runs `commands` with `sh -e`.
  virtual Outcome run(const std::string& commands) = 0;
  /// The same, for commands that must succeed. Returns their output.
  std::string ok(const std::string& commands);

  /// Waits for the next `count` lines of the journal and joins them with spaces.
  std::string journal(size_t count = 1);
  /// The lines that are in the journal now, joined with spaces.
  std::string rest_of_journal();

  /// Repeats `commands` until they succeed: for the few states that no event announces.
  void until(const std::string& commands);

  /// A directory on this machine that goes with the object.
  const std::string& dir() const { return dir_; }

 private:
  std::string dir_;
  Fd journal_;
  std::string unread_;
};

/// A scratch directory, in which commands run. Whatever they leave running is killed with it.
class Scratch : public Place {
 public:
  explicit Scratch(const Files& files = {});
  ~Scratch() override;

  Outcome run(const std::string& commands) override;
  /// Starts `commands` in the background, with their output appended to the file `output`.
  pid_t start(const std::string& commands);
  /// Waits for something started to end, and returns the code that a shell would.
  int wait(pid_t started);

  void write(const Files& files) const { write_files(dir(), files); }
  std::string read(const std::string& path) const;

 protected:
  /// Shell commands that go before all later ones.
  void set_prelude(std::string commands) { prelude_ = std::move(commands) + '\n'; }

 private:
  Strings shell_for(const std::string& commands) const;

  std::string prelude_;
};

/// A scratch directory with a scanner running on its `scan/`, in which the first scan is over.
class Tree : public Scratch {
 public:
  /// `scanner` is the command line, without the directory.
  explicit Tree(const Files& files = {}, const std::string& scanner = "s6-svscan");
  pid_t scanner() const { return scanner_; }

 private:
  pid_t scanner_;
};

/// Put before a command, makes it and its children find Debian's s6 first.
inline const std::string debian = "env PATH=/usr/lib/execline/bin:/usr/bin:/bin ";

}  // namespace senary::test
