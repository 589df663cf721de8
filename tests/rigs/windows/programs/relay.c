/* Stands in for ssh.exe, which Wine lacks: `relay PORT ...` joins its standard streams to a port on
 * loopback, behind which the test runs a shell. */
#include <winsock2.h>

#include <stdlib.h>

static SOCKET server;

static DWORD WINAPI send_input(void *input)
{
    char chunk[4096];
    for (DWORD size; ReadFile(input, chunk, sizeof chunk, &size, NULL) && size;)
        send(server, chunk, (int)size, 0);
    return (DWORD)shutdown(server, SD_SEND);
}

int wmain(int argc, wchar_t **argv)
{
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    struct sockaddr_in address = {AF_INET, htons((u_short)(argc > 1 ? _wtoi(argv[1]) : 0))};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    server = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(server, (struct sockaddr *)&address, sizeof address) != 0)
        return EXIT_FAILURE;
    CreateThread(NULL, 0, send_input, GetStdHandle(STD_INPUT_HANDLE), 0, NULL);
    char chunk[4096];
    for (int size; (size = recv(server, chunk, sizeof chunk, 0)) > 0;)
        WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), chunk, (DWORD)size, &(DWORD){0}, NULL);
    return EXIT_SUCCESS;
}
