/* The few JVM functions that the JDK's static libraries call in a native image. */
#include <dlfcn.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long nanos(int clock) { struct timespec t; clock_gettime(clock, &t); return t.tv_sec * 1000000000L + t.tv_nsec; }
void initialize(void) {}
int JVM_ActiveProcessorCount(void) {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&set);
}
long JVM_CurrentTimeMillis(void *env, void *type) { return nanos(CLOCK_REALTIME) / 1000000; }
long JVM_NanoTime(void *env, void *type) { return nanos(CLOCK_MONOTONIC); }
long JVM_GetNanoTimeAdjustment(void *env, void *type, long seconds) {
  long now = nanos(CLOCK_REALTIME), gap = now / 1000000000 - seconds;
  return labs(gap) >> 32 ? -1 : gap * 1000000000 + now % 1000000000;
}
void JVM_BeforeHalt(void) {}
void JVM_Halt(int status) { exit(status); }
int JVM_IsStaticallyLinked(void) { return 1; }
int JVM_IsUseContainerSupport(void) { return 0; }
int JVM_IsContainerized(void) { return 0; }
char *JVM_NativePath(char *path) { return path; }
void *JVM_FindLibraryEntry(void *library, const char *name) { return dlsym(library, name); }
int jio_vfprintf(FILE *file, const char *format, va_list values) { return vfprintf(file, format, values); }
int jio_vsnprintf(char *text, size_t size, const char *format, va_list values) {
  int length = (long) size > 0 ? vsnprintf(text, size, format, values) : -1;
  return (size_t) length < size ? length : -1;
}
#define FORWARD(call) va_list values; va_start(values, format); int result = call; va_end(values); return result
int jio_fprintf(FILE *file, const char *format, ...) { FORWARD(vfprintf(file, format, values)); }
int jio_snprintf(char *text, size_t size, const char *format, ...) { FORWARD(jio_vsnprintf(text, size, format, values)); }
