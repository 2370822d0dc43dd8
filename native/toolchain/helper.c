/* The C functions that a native image's runtime calls. The builder's Java classes fix their names. */
#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include "amd64cpufeatures.h"

char *findJavaTZ_md(const char *);
char *SVM_FindJavaTZmd(const char *mappings, int length) { return findJavaTZ_md(""); }
char **getEnviron(void) { return environ; }
int openSII(const char *path, int flags, int mode) { return open(path, flags, mode); }
int openatISII(int folder, const char *path, int flags, int mode) { return openat(folder, path, flags, mode); }
int fprintfSD(FILE *file, const char *format, const char *text, int number) { return fprintf(file, format, text, number); }
void *mremapP(void *from, size_t size, size_t newSize, int flags, void *to) { return mremap(from, size, newSize, flags, to); }
int Java_java_io_Console_istty(void) { return isatty(0) && isatty(1); } /* JDK 25.0.2 only */
int getThreadId(void) { return gettid(); }
long getThreadUserTimeSlow(int tid) {
  struct timespec t; /* the kernel's clock id for one thread's user time */
  return clock_gettime((~(unsigned) tid << 3) | 5, &t) ? -1 : t.tv_sec * 1000000000L + t.tv_nsec;
}

/* Reports x86-64-v3 and the crypto instructions; anything newer counts as absent. */
void determineCPUFeatures(CPUFeatures *f) {
  unsigned a, b, c = 0, d = 0, b7 = 0, cx = 0, skip;
  __get_cpuid(1, &a, &b, &c, &d);
  __get_cpuid_count(7, 0, &skip, &b7, &skip, &skip);
  __get_cpuid(0x80000001, &skip, &skip, &cx, &skip);
  __builtin_cpu_init();
  int avx = !!__builtin_cpu_supports("avx");
  *f = (CPUFeatures) {
    .fCX8 = !!(d & bit_CMPXCHG8B), .fCMOV = !!(d & bit_CMOV), .fFXSR = !!(d & bit_FXSAVE), .fMMX = !!(d & bit_MMX),
    .fSSE = !!(d & bit_SSE), .fSSE2 = !!(d & bit_SSE2), .fSSE3 = !!(c & bit_SSE3), .fSSSE3 = !!(c & bit_SSSE3),
    .fSSE4_1 = !!(c & bit_SSE4_1), .fSSE4_2 = !!(c & bit_SSE4_2), .fPOPCNT = !!(c & bit_POPCNT),
    .fAES = !!(c & bit_AES), .fCLMUL = !!(c & bit_PCLMUL), .fLZCNT = !!(cx & bit_LZCNT), .fSHA = !!(b7 & bit_SHA),
    .fBMI1 = !!(b7 & bit_BMI), .fBMI2 = !!(b7 & bit_BMI2), .fADX = !!(b7 & bit_ADX), .fERMS = b7 >> 9 & 1,
    .fAVX = avx, .fAVX2 = avx && b7 & bit_AVX2, .fFMA = avx && c & bit_FMA, .fF16C = avx && c & bit_F16C};
}
int checkCPUFeatures(const unsigned char *negatedNeeds) {
  CPUFeatures f;
  determineCPUFeatures(&f);
  for (unsigned i = 0; i < sizeof f; i++)
    if (negatedNeeds[i] != 0xff && !((char *) &f)[i]) return 1;
  return 0;
}
int checkCPUFeaturesOrExit(const unsigned char *negatedNeeds, const char *message) {
  if (!checkCPUFeatures(negatedNeeds)) return 0;
  fputs(message, stderr);
  exit(1);
}

/* The handler counts signals; the runtime's dispatcher thread wakes up and takes them. */
static _Atomic int claimed, pending[NSIG];
static sem_t wake;
static void count(int number) { int saved = errno; pending[number]++; sem_post(&wake); errno = saved; }
void *cSunMiscSignal_signalHandlerFunctionPointer(void) { return count; }
int cSunMiscSignal_open(void) { return __atomic_exchange_n(&claimed, 1, __ATOMIC_SEQ_CST) ? 1 : sem_init(&wake, 0, 0); }
int cSunMiscSignal_close(void) { claimed = 0; return 0; }
int cSunMiscSignal_awaitSemaphore(void) { return sem_wait(&wake) && errno != EINTR ? -1 : 0; }
int cSunMiscSignal_signalSemaphore(void) { return sem_post(&wake); }
int cSunMiscSignal_signalRangeCheck(int number) { return number > 0 && number < NSIG; }
int cSunMiscSignal_checkPendingSignal(void) {
  for (int number = 1; number < NSIG; number++)
    if (pending[number]) { pending[number]--; return number; }
  return -1;
}
